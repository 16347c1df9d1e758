/* channel.h: the memory that gpusan shares with every checked process. Private to sender.c and receiver.c.
 *
 * The channel is a mapped file, not a pipe or a socket, so a sender keeps no descriptor that the program could close
 * or reuse, and what it has written outlives it. Events lie in a ring, each after its uint32_t length. */
#ifndef GS_EVENTS_CHANNEL_H
#define GS_EVENTS_CHANNEL_H
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "events/sender.h"

/* Names inside the folder. A process that cannot map the file makes the marker, which needs no descriptor. */
#define GS_CHANNEL_FILE "events"
#define GS_CHANNEL_LOST_MARKER "lost"

/* The last byte changes with this layout and with the encoding. */
#define GS_CHANNEL_MAGIC UINT64_C(0x67707573616e0013)

enum { GS_RING_BYTES = 1 << 20, GS_COUNTED_KERNELS = 1 << 12, GS_NAMED_ESCAPES = 64 };

typedef struct {
    _Atomic uint64_t id; /* 0: vacant */
    _Atomic uint64_t launches[GS_WAY_COUNT], lighter_launches, machine_code_launches;
} gs_kernel_counts;

/* A program that was started outside gpusan. */
typedef struct {
    _Atomic uint64_t id; /* 0: vacant */
    atomic_int starts;
    uint8_t obstacle;
    char name[NAME_MAX + 1];
} gs_escape_counts;

typedef struct {
    uint64_t magic;
    gs_settings settings;
    pid_t receiver_id;
    pthread_mutex_t receiver_life; /* robust, and held by gpusan throughout: senders learn of its death here */
    pthread_mutex_t writer;        /* robust: a sender may be killed while it writes */
    sem_t doorbell;
    atomic_bool closed, saw_gpu, saw_required_launch, saw_left_out_process, trace_is_claimed;
    _Atomic uint64_t launches[GS_WAY_COUNT];
    _Atomic uint64_t compared_launches; /* guarded launches whose red zones have been compared */
    _Atomic uint64_t library_calls;     /* that were checked by their arguments */
    atomic_int busy_contexts;
    _Atomic uint64_t events_begun; /* counted before sending, so that any lost event is noticed */
    _Atomic uint64_t errors_sent;  /* counted after sending, so that a listener that sees the count can take them */
    _Atomic uint32_t listeners;
    _Atomic uint64_t written_bytes, read_bytes;
    _Atomic uint64_t handled_bytes;               /* of the events that gpusan has acted on */
    gs_kernel_counts kernels[GS_COUNTED_KERNELS]; /* for --stats: a hash table */
    gs_escape_counts escapes[GS_NAMED_ESCAPES];
    unsigned char ring[GS_RING_BYTES];
    char rules[];
} gs_channel;

/* How many of `length` bytes at `position` lie before the ring wraps. */
static inline size_t gs_ring_run(uint64_t position, size_t length)
{
    size_t room = GS_RING_BYTES - position % GS_RING_BYTES;
    return length < room ? length : room;
}
#endif
