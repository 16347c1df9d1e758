/* context_state.h: what the parts of src/cuda keep in each gs_context. Only the file that a comment names uses it. */
#ifndef GS_CUDA_CONTEXT_CONTEXT_STATE_H
#define GS_CUDA_CONTEXT_CONTEXT_STATE_H
#include "base/map.h"
#include "base/prefetch.h"
#include "cuda/driver/driver.h"
#include "plan/abi.h"
#include "runtime/checkpoint.h"
#include "runtime/lock.h"

/* What every launch writes is kept a cache line away from what every launch reads. */
enum { GS_MAX_CONTEXTS = 128 };

/* stack_room.c */
typedef struct {
    size_t own_bytes, raised_bytes; /* the limit as it would be without gpusan, and as gpusan last set it */
    _Atomic size_t sure_bytes;      /* the limit stays at least this until the program sets it */
    uint32_t room_bytes;
    atomic_bool is_raised;
    unsigned returns;
    uint64_t last_use_us;
} gs_stack_loan;

/* device_heap.c */
typedef struct {
    _Atomic CUdeviceptr address;
    uint32_t mask;
    atomic_bool is_followed, is_off;
} gs_heap_tracking;

/* constant_bank.c */
typedef struct {
    CUfunction kernel;
    CUdeviceptr lock;
} gs_constants_copier;

/* gs_context_vacate zeroes all of this. New state belongs here, unless it must be in gs_visited_state. */
typedef struct {
    _Alignas(GS_CACHE_LINE_BYTES) gs_stack_loan stack;
    gs_heap_tracking device_heap;
    gs_constants_copier constants_copier;
    CUdeviceptr stored_bounds; /* these two: twin_resources.c */
    atomic_bool has_stack_pointers;
    atomic_bool has_register_bound_kernel; /* these two: kernels.c and kernel_table.c */
    _Atomic size_t kernels_at_last_crowd;
    atomic_bool peer_has_access[GS_MAX_CONTEXTS]; /* peers.c; by the peer's index */
    gs_checkpoint_state checkpoint;               /* these two: faults/checkpoint.c */
    uint64_t last_awaited;
} gs_context_state;

/* quarantine.c */
typedef struct {
    struct gs_held *oldest, *newest;
    uint64_t weight_bytes;
    uint32_t count;
} gs_quarantine_queue;

/* faults.c and marks.c */
typedef struct {
    _Atomic(gs_fault_record *) records; /* never unmapped, so that it can be read at any time */
    CUdeviceptr device_address;         /* 0 until the context has a twin */
    CUdeviceptr usage;
    _Atomic uint32_t tail;
    atomic_bool had_marks;   /* when the watcher last looked */
    atomic_bool has_aborted; /* a trap or an assertion has killed the context, and that has been reported */
} gs_mailbox;

/* scans.c */
typedef struct {
    _Atomic(struct gs_scan_inbox *) inbox; /* never unmapped */
    CUdeviceptr inbox_on_device, counters;
    _Atomic(CUfunction) kernel;
    atomic_bool was_loaded; /* or has failed to load */
} gs_scanner;

typedef enum { GS_WAITER_OPAQUE, GS_WAITER_POLLING, GS_WAITER_STREAM_WAIT, GS_WAITER_KINDS } gs_waiter_kind;

/* waiters.c */
typedef struct {
    gs_mutex lock;
    pthread_cond_t is_admitting;
    unsigned excluders, queues_made;
    bool stays_scarce; /* a kernel that crowds the device has had to wait for a large twin */
    bool has_given_up; /* and that twin did not end in time */
    struct gs_waiter_queue *queues;
    uint64_t counts[GS_WAITER_KINDS];
    _Atomic uint64_t timeouts;
} gs_waiters;

/* The watcher, and calls made in other contexts, visit this even while the context is going. So it cannot be zeroed
 * at once: gs_teardown_context has each part empty its own, under that part's lock. */
typedef struct {
    _Alignas(GS_CACHE_LINE_BYTES) gs_waiters waiters;
    gs_quarantine_queue quarantine, stream_ordered_quarantine;
    gs_map kernels; /* these three: kernel_table.c; by gs_function */
    atomic_uint unprepared_kernels;
    _Atomic uint64_t deferred_ns; /* the sum of its kernels' */
    gs_mailbox mailbox;
    gs_scanner scanner;
    struct gs_shared_map *shared_map;
    struct gs_snapshots *snapshots;
    _Atomic(struct gs_guard *) guard; /* never freed */
} gs_visited_state;
#endif
