#include "events/receiver.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"
#include "events/channel.h"
#include "events/encoding.h"
#include "events/leftovers.h"

struct gs_receiver {
    char folder[PATH_MAX];
    int folder_descriptor;
    gs_channel *channel;
    size_t channel_bytes;
    uint64_t read_bytes; /* the channel's copy is only written, since the program could damage it */
    uint64_t events_read;
    bool saw_damage, is_stopped;
    size_t kernels_read;
    char message[GS_MAX_EVENT_BYTES];
    gs_decoded_event decoded;
};

/* Returns 0 or an errno value, as create_in does. */
static int map_new_file(gs_receiver *receiver)
{
    int file = openat(receiver->folder_descriptor, GS_CHANNEL_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return errno;
    /* Without real blocks behind it, a full disk would kill the program with SIGBUS. */
    int error = posix_fallocate(file, 0, (off_t)receiver->channel_bytes);
    if (!error) {
        void *memory = mmap(NULL, receiver->channel_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (memory == MAP_FAILED)
            error = errno;
        else
            receiver->channel = memory;
    }
    close(file);
    return error;
}

static void remove_folder(const gs_receiver *receiver)
{
    if (receiver->folder_descriptor >= 0)
        gs_empty_channel_folder(receiver->folder_descriptor);
    rmdir(receiver->folder);
}

static int create_in(gs_receiver *receiver, const char *parent)
{
    if (snprintf(receiver->folder, sizeof receiver->folder, "%s/" GS_CHANNEL_FOLDER_PREFIX "XXXXXX", parent) >=
        PATH_MAX - NAME_MAX)
        return ENAMETOOLONG;
    if (!mkdtemp(receiver->folder))
        return errno;
    receiver->folder_descriptor = open(receiver->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(receiver->folder_descriptor, LOCK_EX | LOCK_NB);
    int error = receiver->folder_descriptor < 0 ? errno : map_new_file(receiver);
    if (error)
        remove_folder(receiver);
    return error;
}

static void initialise(gs_channel *channel, const gs_settings *settings)
{
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&channel->writer, &shared);
    pthread_mutex_init(&channel->receiver_life, &shared);
    pthread_mutexattr_destroy(&shared);
    pthread_mutex_lock(&channel->receiver_life);
    sem_init(&channel->doorbell, 1, 0);
    channel->settings = *settings;
    channel->receiver_id = getpid();
    if (settings->rules.length)
        memcpy(channel->rules, settings->rules.start, settings->rules.length);
    channel->magic = GS_CHANNEL_MAGIC;
}

gs_receiver *gs_receiver_open(const gs_settings *settings, gs_problem *problem)
{
    /* Memory comes first: a cluster's TMPDIR may be a network disk, or be emptied by the program's own tests. */
    const char *parents[] = {GS_SHARED_MEMORY_FOLDER, secure_getenv("TMPDIR"), "/tmp"};
    gs_receiver *receiver = calloc(1, sizeof *receiver);
    int error = ENOMEM;
    for (size_t i = 0; receiver && i < GS_COUNT_OF(parents); i++) {
        if (!parents[i] || parents[i][0] != '/')
            continue;
        receiver->channel_bytes = sizeof(gs_channel) + settings->rules.length;
        /* Only there, since a network disk may not show a lock that another node holds. */
        if (i == 0)
            gs_remove_leftovers(parents[i]);
        error = create_in(receiver, parents[i]);
        if (receiver->channel) {
            initialise(receiver->channel, settings);
            return receiver;
        }
    }
    free(receiver);
    gs_fail(problem, "cannot make a working folder in /dev/shm, $TMPDIR or /tmp: %s", strerror(error));
    return NULL;
}

const char *gs_receiver_folder(const gs_receiver *receiver)
{
    return receiver->folder;
}

static void copy_out(const gs_channel *channel, uint64_t position, void *bytes, size_t length)
{
    size_t first = gs_ring_run(position, length);
    memcpy(bytes, channel->ring + position % GS_RING_BYTES, first);
    memcpy((char *)bytes + first, channel->ring, length - first);
}

/* Copies the next message out of the ring. Returns its length, or 0 if there is none. */
static uint32_t take_message(gs_receiver *receiver)
{
    gs_channel *channel = receiver->channel;
    uint64_t waiting = channel->written_bytes - receiver->read_bytes;
    if (!waiting)
        return 0;
    uint32_t length = 0;
    copy_out(channel, receiver->read_bytes, &length, sizeof length);
    if (waiting > GS_RING_BYTES || !length || length > GS_MAX_EVENT_BYTES || sizeof length + length > waiting) {
        receiver->saw_damage = true;
        receiver->read_bytes += waiting;
        length = 0;
    } else {
        copy_out(channel, receiver->read_bytes + sizeof length, receiver->message, length);
        receiver->read_bytes += sizeof length + length;
    }
    channel->read_bytes = receiver->read_bytes;
    return length;
}

static const gs_event *next_kernel_counts(gs_receiver *receiver)
{
    while (receiver->kernels_read < GS_COUNTED_KERNELS) {
        const gs_kernel_counts *counts = &receiver->channel->kernels[receiver->kernels_read++];
        gs_event *event = &receiver->decoded.event;
        if (!counts->id)
            continue;
        *event = (gs_event){GS_EVENT_KERNEL, .kernel = {counts->id, .lighter_launches = counts->lighter_launches}};
        event->kernel.machine_code_launches = counts->machine_code_launches;
        for (size_t way = 0; way < GS_WAY_COUNT; way++)
            event->kernel.launches[way] = counts->launches[way];
        return event;
    }
    return NULL;
}

const gs_event *gs_receiver_next(gs_receiver *receiver)
{
    receiver->channel->handled_bytes = receiver->read_bytes;
    for (uint32_t length = take_message(receiver); length; length = take_message(receiver)) {
        if (gs_event_decode(receiver->message, length, &receiver->decoded)) {
            receiver->events_read++;
            return &receiver->decoded.event;
        }
        receiver->saw_damage = true;
    }
    return receiver->is_stopped && receiver->channel->settings.stats ? next_kernel_counts(receiver) : NULL;
}

void gs_receiver_wait(gs_receiver *receiver, unsigned timeout_ms)
{
    const long second_ns = 1000000000;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline); /* sem_clockwait needs glibc 2.30 */
    long nanoseconds = deadline.tv_nsec + timeout_ms * 1000000L;
    deadline.tv_sec += nanoseconds / second_ns;
    deadline.tv_nsec = nanoseconds % second_ns;
    sem_timedwait(&receiver->channel->doorbell, &deadline);
}

void gs_receiver_wake(gs_receiver *receiver)
{
    sem_post(&receiver->channel->doorbell);
}

void gs_receiver_stop(gs_receiver *receiver)
{
    receiver->channel->closed = receiver->is_stopped = true;
}

gs_tally gs_receiver_tally(const gs_receiver *receiver)
{
    gs_channel *channel = receiver->channel;
    gs_tally tally = {.saw_gpu = channel->saw_gpu,
                      .saw_required_launch = channel->saw_required_launch,
                      .saw_left_out_process = channel->saw_left_out_process,
                      .has_unfinished_launches = channel->busy_contexts != 0,
                      .library_calls = channel->library_calls,
                      .lost_events = channel->events_begun - receiver->events_read};
    for (size_t way = 0; way < GS_WAY_COUNT; way++) {
        tally.launches[way] = channel->launches[way];
        tally.saw_gpu |= tally.launches[way] > 0;
    }
    uint64_t compared = channel->compared_launches;
    if (compared < tally.launches[GS_WAY_GUARDED]) {
        tally.uncompared_launches = tally.launches[GS_WAY_GUARDED] - compared;
        tally.launches[GS_WAY_GUARDED] = compared;
        tally.launches[GS_WAY_UNCHECKED] += tally.uncompared_launches;
    }
    bool has_marker = faccessat(receiver->folder_descriptor, GS_CHANNEL_LOST_MARKER, F_OK, 0) == 0;
    if (!tally.lost_events && (receiver->saw_damage || has_marker))
        tally.lost_events = 1;
    return tally;
}

bool gs_receiver_next_escape(const gs_receiver *receiver, size_t *position, gs_escape *escape)
{
    while (*position < GS_NAMED_ESCAPES) {
        const gs_escape_counts *counts = &receiver->channel->escapes[(*position)++];
        if (!counts->starts)
            continue;
        *escape = (gs_escape){.obstacle = counts->obstacle % GS_PRELOAD_OBSTACLE_COUNT};
        memcpy(escape->name, counts->name, NAME_MAX);
        return true;
    }
    return false;
}

void gs_receiver_close(gs_receiver *receiver)
{
    gs_receiver_stop(receiver);
    pthread_mutex_unlock(&receiver->channel->receiver_life);
    munmap(receiver->channel, receiver->channel_bytes);
    remove_folder(receiver);
    free(receiver);
}
