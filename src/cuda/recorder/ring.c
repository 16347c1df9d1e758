#include "cuda/recorder/ring.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/map.h"
#include "cuda/recorder/sizes.h"
#include "cuda/recorder/subject.h"
#include "events/sender.h"
#include "runtime/background.h"
#include "runtime/lock.h"

enum { BATCH_RECORDS = 256, NAP_NS = 50000 };

static gs_mutex lock = GS_MUTEX(GS_RANK_RING);
static pthread_cond_t opened = PTHREAD_COND_INITIALIZER;
static gs_raw_ring *ring;
static CUdeviceptr device_address;
static pid_t process;
static bool is_open;
static gs_ring_launch current;
static uint64_t next_record;
static gs_map written_pieces; /* a set: each piece's number maps to that number plus 1 */
static _Atomic uint64_t progress;
static atomic_bool is_exiting;

/* A lock of its own, since the other is hard to get while records pour in. */
static gs_mutex announcing = GS_MUTEX(GS_RANK_RING_ANNOUNCING);
static bool is_announced;

void gs_ring_announce(void)
{
    gs_mutex_lock(&announcing);
    if (!is_announced)
        gs_send_item(&(gs_trace_item){.type = GS_TRACE_KERNEL, .kernel = current.kernel});
    is_announced = true;
    gs_mutex_unlock(&announcing);
}

static uint64_t word_at(const void *address)
{
    return __atomic_load_n((const uint64_t *)address, __ATOMIC_ACQUIRE);
}

static bool has_arrived(const gs_raw_record *record)
{
    if (!word_at(&record->block) || !word_at(&record->instruction) || !word_at(&record->lanes))
        return false;
    for (uint32_t lanes = record->lanes; lanes; lanes &= lanes - 1)
        if (!word_at(&record->addresses[__builtin_ctz(lanes)]))
            return false;
    return true;
}

static void note_writes(const gs_raw_record *record)
{
    uint64_t last = UINT64_MAX;
    for (uint32_t lanes = record->lanes; lanes; lanes &= lanes - 1) {
        uint64_t address = record->addresses[__builtin_ctz(lanes)];
        uint64_t piece = (address & GS_RAW_ADDRESS_MASK) / GS_SIZES_PIECE_BYTES;
        if (!(address & GS_RAW_LOCAL) && piece != last)
            gs_map_put(&written_pieces, last = piece, (void *)(uintptr_t)(piece + 1));
    }
}

static void make_room(void)
{
    __atomic_store_n(&ring->room, next_record + GS_RAW_RING_RECORDS, __ATOMIC_RELEASE);
}

/* Returns how many records it sent. */
static size_t send_batch(void)
{
    size_t place = next_record % GS_RAW_RING_RECORDS;
    gs_raw_record *records = &ring->records[place];
    size_t count = 0;
    for (; count < BATCH_RECORDS && place + count < GS_RAW_RING_RECORDS && has_arrived(&records[count]); count++) {
        unsigned kind = records[count].instruction.kind;
        if (kind == GS_TRACE_STORE || kind == GS_TRACE_ATOMIC)
            note_writes(&records[count]);
        if (kind == GS_RAW_END)
            progress++;
    }
    if (!count)
        return 0;
    gs_ring_announce();
    gs_send(
        &(gs_event){.type = GS_EVENT_TRAFFIC,
                    .traffic = {true, current.local_bytes, current.resident_blocks, records, count * sizeof *records}});
    memset(records, 0, count * sizeof *records);
    next_record += count;
    progress += !current.polls;
    make_room();
    return count;
}

static void *drain(void *unused)
{
    while (!is_exiting) {
        gs_mutex_lock(&lock);
        while (!is_open)
            gs_mutex_wait(&lock, &opened);
        size_t count = send_batch();
        gs_mutex_unlock(&lock);
        if (!count)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
    return unused;
}

/* A kernel that the recorder stopped waiting for may have ended since, or may still be running. */
static void send_last_records(void)
{
    if (getpid() != process)
        return;
    is_exiting = true;
    gs_mutex_lock(&lock);
    for (uint64_t end = next_record + GS_RAW_RING_RECORDS; is_open && next_record < end && send_batch();)
        continue;
    gs_mutex_unlock(&lock);
}

/* The memory is gpusan's own and never freed, so that a context's end cannot take it from under the thread. */
static bool make_ring(void)
{
    void *memory = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    if (!gs_start_background_thread(drain)) {
        munmap(memory, sizeof *ring);
        return false;
    }
    ring = memory;
    process = getpid();
    make_room();
    (void)atexit(send_last_records);
    return true;
}

bool gs_ring_prepare(gs_raw_control *control)
{
    if (is_exiting || (!ring && !make_ring()))
        return false;
    if (!device_address) {
        CUresult result = gs_driver.cuMemHostRegister_v2(ring, sizeof *ring, CU_MEMHOSTREGISTER_DEVICEMAP);
        if ((result != CUDA_SUCCESS && result != CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) ||
            gs_driver.cuMemHostGetDevicePointer_v2(&device_address, ring, 0) != CUDA_SUCCESS)
            return false;
    }
    control->head = next_record;
    control->limit = ring->room;
    control->ring = device_address;
    return true;
}

void gs_ring_unmap(void)
{
    device_address = 0;
}

void gs_ring_open(const gs_ring_launch *launch)
{
    gs_mutex_lock(&lock);
    current = *launch;
    is_announced = false;
    is_open = true;
    pthread_cond_signal(&opened);
    gs_mutex_unlock(&lock);
}

void gs_ring_cancel(void)
{
    gs_mutex_lock(&lock);
    is_open = false;
    gs_mutex_unlock(&lock);
}

void gs_ring_close(const gs_context *context, uint64_t head)
{
    gs_mutex_lock(&lock);
    while (send_batch())
        continue;
    /* A fault can leave records half written. */
    if (head != next_record)
        memset(ring->records, 0, sizeof ring->records);
    is_open = false;
    gs_mutex_unlock(&lock);

    gs_send_item(&(gs_trace_item){.type = GS_TRACE_KERNEL_END, .lost_records = head ? head - next_record : 0});
    for (size_t i = 0; i < written_pieces.capacity; i++)
        if (written_pieces.entries[i].value)
            gs_send_sizes(context, written_pieces.entries[i].key * GS_SIZES_PIECE_BYTES, GS_SIZES_PIECE_BYTES);
    gs_map_release(&written_pieces);
}

uint64_t gs_ring_progress(void)
{
    return progress;
}
