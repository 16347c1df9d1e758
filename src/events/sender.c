#include "events/sender.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "events/channel.h"
#include "events/encoding.h"
#include "rules/filter.h"
#include "rules/rules.h"

static pthread_once_t attach_once = PTHREAD_ONCE_INIT;
static atomic_bool tried_to_attach;
static gs_channel *attached;
static char attached_folder[PATH_MAX];
static gs_settings settings;
static bool is_left_out;
static _Atomic uint32_t listener;
static atomic_bool is_listener;

static bool join_path(char path[PATH_MAX], const char *folder, const char *name)
{
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static gs_channel *map_channel(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return NULL;
    struct stat status;
    gs_channel *channel = MAP_FAILED;
    if (fstat(file, &status) == 0 && (size_t)status.st_size >= sizeof *channel)
        channel = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (channel == MAP_FAILED)
        return NULL;
    if (channel->magic == GS_CHANNEL_MAGIC &&
        channel->settings.rules.length == (size_t)status.st_size - sizeof *channel)
        return channel;
    munmap(channel, (size_t)status.st_size);
    return NULL;
}

static void leave_out(void)
{
    is_left_out = true;
}

static void take_settings(const gs_channel *channel)
{
    settings = channel->settings;
    settings.rules.start = channel->rules;
    const char *inherited = secure_getenv(GS_LISTENER_VARIABLE);
    listener = inherited ? (uint32_t)strtoul(inherited, NULL, 10) : 0;
    gs_filter processes;
    gs_problem problem;
    if (gs_filter_read(&processes, settings.rules, GS_RULE_PROCESSES, &problem) && processes.terms)
        is_left_out = !gs_filter_matches(&processes, program_invocation_short_name);
    gs_filter_release(&processes);
    if (settings.skips_children) {
        is_left_out |= getppid() != channel->receiver_id;
        pthread_atfork(NULL, NULL, leave_out);
    }
}

static void attach(void)
{
    int saved_errno = errno;
    char path[PATH_MAX];
    const char *folder = secure_getenv(GS_CHANNEL_VARIABLE);
    if (folder && *folder && join_path(path, folder, GS_CHANNEL_FILE)) {
        memcpy(attached_folder, folder, strlen(folder) + 1);
        attached = map_channel(path);
        if (attached)
            take_settings(attached);
        else if (join_path(path, folder, GS_CHANNEL_LOST_MARKER))
            mkdir(path, S_IRWXU);
    }
    tried_to_attach = true;
    errno = saved_errno;
}

static gs_channel *get_channel(void)
{
    if (tried_to_attach)
        return attached;
    /* A sanitizer's start-up can reach a hook before libc has an environment. A later call tries again. */
    if (!environ)
        return NULL;
    pthread_once(&attach_once, attach);
    return attached;
}

/* By its first GPU call, a program may have cleared its environment or used up its descriptors. */
__attribute__((constructor)) static void attach_before_main(void)
{
    get_channel();
}

static bool receiver_is_there(gs_channel *channel)
{
    if (channel->closed)
        return false;
    int status = pthread_mutex_trylock(&channel->receiver_life);
    if (status == EBUSY)
        return true;
    channel->closed = true;
    if (status == 0 || status == EOWNERDEAD)
        pthread_mutex_unlock(&channel->receiver_life);
    return false;
}

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static void copy_in(gs_channel *channel, uint64_t position, const void *bytes, size_t length)
{
    size_t first = gs_ring_run(position, length);
    memcpy(channel->ring + position % GS_RING_BYTES, bytes, first);
    memcpy(channel->ring, (const char *)bytes + first, length - first);
}

static bool lock_writer(gs_channel *channel)
{
    /* A writer that died had published nothing, so there is nothing to repair. */
    int status = pthread_mutex_lock(&channel->writer);
    return status == 0 || (status == EOWNERDEAD && pthread_mutex_consistent(&channel->writer) == 0);
}

/* Returns where the event ends in the ring, or 0. */
static uint64_t publish(gs_channel *channel, const gs_text *encoded)
{
    uint32_t length = (uint32_t)encoded->length;
    while (receiver_is_there(channel) && lock_writer(channel)) {
        uint64_t start = channel->written_bytes;
        uint64_t end = start + sizeof length + length;
        bool fits = end - channel->read_bytes <= GS_RING_BYTES;
        if (fits) {
            copy_in(channel, start, &length, sizeof length);
            copy_in(channel, start + sizeof length, encoded->bytes, length);
            channel->written_bytes = end;
        }
        pthread_mutex_unlock(&channel->writer);
        sem_post(&channel->doorbell);
        if (fits)
            return end;
        pause_briefly();
    }
    return 0;
}

const gs_settings *gs_sender_settings(void)
{
    gs_channel *channel = get_channel();
    if (channel && is_left_out)
        channel->saw_left_out_process = true;
    return channel && !is_left_out ? &settings : NULL;
}

void gs_send(const gs_event *event)
{
    gs_channel *channel = get_channel();
    if (!channel)
        return;
    int saved_errno = errno;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    channel->events_begun++;
    gs_text encoded = {0};
    gs_event filled = *event;
    bool is_error = event->type == GS_EVENT_ERROR;
    if (is_error) {
        filled.error.rank = gs_own_rank();
        filled.error.listener = listener;
    }
    uint64_t end = gs_event_encode(&filled, &encoded) ? publish(channel, &encoded) : 0;
    gs_text_release(&encoded);
    /* A verdict can pass an error on to another listener. */
    if (is_error || (event->type == GS_EVENT_LISTENER && event->listener.step == GS_LISTENER_JUDGES))
        channel->errors_sent++;
    bool is_question = event->type == GS_EVENT_LISTENER && event->listener.step == GS_LISTENER_TAKES;
    if (is_question || (is_error && settings.halt_on_error))
        while (channel->handled_bytes < end && receiver_is_there(channel))
            pause_briefly();

    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

static void stop_listening(void)
{
    is_listener = false;
}

bool gs_join_listeners(void)
{
    static bool watches_forks;
    gs_channel *channel = get_channel();
    if (!channel || channel->closed || settings.records)
        return false;
    if (is_listener)
        return true;
    watches_forks = watches_forks || pthread_atfork(NULL, NULL, stop_listening) == 0;
    uint32_t id = ++channel->listeners;
    gs_send(&(gs_event){GS_EVENT_LISTENER, .listener = {GS_LISTENER_JOINS, id, .parent = listener}});
    is_listener = true;
    listener = id;
    return true;
}

uint32_t gs_own_listener(void)
{
    return listener;
}

bool gs_has_listening_ancestor(void)
{
    return listener && !is_listener;
}

uint64_t gs_errors_sent(void)
{
    const gs_channel *channel = get_channel();
    return channel ? channel->errors_sent : 0;
}

void gs_count_launch(gs_way way)
{
    gs_channel *channel = get_channel();
    if (channel && way < GS_WAY_COUNT)
        atomic_fetch_add_explicit(&channel->launches[way], 1, memory_order_relaxed);
}

void gs_count_library_call(void)
{
    gs_channel *channel = get_channel();
    if (channel)
        atomic_fetch_add_explicit(&channel->library_calls, 1, memory_order_relaxed);
}

static gs_kernel_counts *counts_of(uint64_t id, bool *is_new)
{
    gs_channel *channel = get_channel();
    for (uint64_t tried = 0; channel && tried < GS_COUNTED_KERNELS; tried++) {
        gs_kernel_counts *counts = &channel->kernels[(id + tried) % GS_COUNTED_KERNELS];
        uint64_t owner = counts->id;
        *is_new = !owner && atomic_compare_exchange_strong(&counts->id, &owner, id);
        if (*is_new || owner == id)
            return counts;
    }
    return NULL;
}

bool gs_count_kernel_launch(uint64_t id, gs_way way, bool is_lighter)
{
    bool is_new = false;
    gs_kernel_counts *counts = way < GS_WAY_COUNT ? counts_of(id, &is_new) : NULL;
    if (counts) {
        counts->launches[way]++;
        counts->lighter_launches += is_lighter;
    }
    return is_new;
}

bool gs_count_machine_code_launch(uint64_t id)
{
    bool is_new = false;
    gs_kernel_counts *counts = counts_of(id, &is_new);
    if (counts)
        counts->machine_code_launches++;
    return is_new;
}

void gs_count_compared(uint64_t launches)
{
    gs_channel *channel = get_channel();
    if (channel)
        atomic_fetch_add_explicit(&channel->compared_launches, launches, memory_order_relaxed);
}

void gs_count_as_checked(uint64_t launches)
{
    gs_channel *channel = launches ? get_channel() : NULL;
    if (!channel)
        return;
    atomic_fetch_add_explicit(&channel->launches[GS_WAY_CHECKED], launches, memory_order_relaxed);
    atomic_fetch_sub_explicit(&channel->launches[GS_WAY_GUARDED], launches, memory_order_relaxed);
}

void gs_count_busy_context(int change)
{
    gs_channel *channel = get_channel();
    if (channel)
        atomic_fetch_add_explicit(&channel->busy_contexts, change, memory_order_relaxed);
}

void gs_note_gpu_use(void)
{
    gs_channel *channel = get_channel();
    if (channel && !atomic_load_explicit(&channel->saw_gpu, memory_order_relaxed))
        channel->saw_gpu = true;
}

void gs_note_required_launch(void)
{
    gs_channel *channel = get_channel();
    if (channel && !atomic_load_explicit(&channel->saw_required_launch, memory_order_relaxed))
        channel->saw_required_launch = true;
}

const char *gs_channel_folder(void)
{
    const gs_channel *channel = get_channel();
    return channel && !channel->closed ? attached_folder : NULL;
}

bool gs_can_reach_channel(const char *folder)
{
    size_t length = strnlen(folder, PATH_MAX);
    char path[length + sizeof "/" GS_CHANNEL_FILE];
    memcpy(mempcpy(path, folder, length), "/" GS_CHANNEL_FILE, sizeof "/" GS_CHANNEL_FILE);
    return access(path, R_OK | W_OK) == 0;
}

/* The table's last row has no name, and counts the programs that found no other. */
gs_escape_ticket gs_note_escape(const char *name, gs_preload_obstacle obstacle, bool replaces_process)
{
    gs_channel *channel = get_channel();
    if (!channel || (settings.skips_children && !(replaces_process && getppid() == channel->receiver_id)))
        return 0;
    size_t length = strnlen(name, NAME_MAX);
    uint64_t id = gs_hash_step(gs_hash_bytes(name, length), obstacle) | 1;
    unsigned index = 0;
    for (; index + 1 < GS_NAMED_ESCAPES; index++) {
        gs_escape_counts *escape = &channel->escapes[index];
        uint64_t owner = 0;
        if (atomic_compare_exchange_strong(&escape->id, &owner, id)) {
            memcpy(escape->name, name, length);
            escape->obstacle = (uint8_t)obstacle;
        }
        if (escape->id == id)
            break;
    }
    channel->escapes[index].starts++;
    return index + 1;
}

void gs_withdraw_escape(gs_escape_ticket ticket)
{
    if (ticket)
        attached->escapes[ticket - 1].starts--;
}

bool gs_claim_trace(void)
{
    gs_channel *channel = get_channel();
    return channel && !atomic_exchange(&channel->trace_is_claimed, true);
}
