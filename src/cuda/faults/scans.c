#include "cuda/faults/scans.h"

#include <sys/mman.h>

#include "cuda/context/waiters.h"
#include "cuda/faults/process.h"
#include "runtime/send_error.h"

__asm__(".pushsection .rodata\n .globl gs_scans_ptx\n .hidden gs_scans_ptx\n"
        "gs_scans_ptx:\n .incbin \"" GS_SCANS_PTX_PATH "\"\n .byte 0\n .popsection\n");
extern const char gs_scans_ptx[];

enum { RECORDS = 4096, CLAIMS = 1024, OUTCOMES = 4096, WARP_THREADS = 32, THREADS = 128, BLOCKS_PER_SM = 16 };
enum { COUNTERS_BYTES = (1 + CLAIMS) * sizeof(uint32_t), ALL_VALUES = -1, GROUP = sizeof(uint64_t) };

typedef struct {
    gs_scan_ticket ticket;
    uint32_t wanted; /* a bit for each value. They are neighbours. */
    uint64_t first_index;
    gs_scan_note note;
    int64_t values[WARP_THREADS];
} record;

/* In host memory. The kernel never waits for a record to be free, and never overwrites a full one. */
typedef struct gs_scan_inbox {
    _Atomic uint32_t has_news, has_overflowed;
    union {
        _Atomic uint8_t is_full[RECORDS];
        _Atomic uint64_t any_is_full[RECORDS / GROUP];
    };
    record records[RECORDS];
} inbox;

_Static_assert(sizeof(gs_index_rule) == 72 && sizeof(gs_scan_note) == 256 && sizeof(record) == 528 &&
                   offsetof(inbox, records) == 4104,
               "scans.ptx has these numbers");

enum { ACCEPTED, PENDING, REFUSED };

static gs_mutex loading_lock = GS_MUTEX(GS_RANK_SCANS_LOADING);
static gs_mutex lock = GS_MUTEX(GS_RANK_SCANS);
static _Atomic gs_scan_ticket last_ticket;
/* Each is a recent ticket and its outcome. An older ticket counts as accepted. */
static _Atomic uint64_t outcomes[OUTCOMES];
static atomic_bool is_draining;

static void set_outcome(gs_scan_ticket ticket, uint32_t outcome)
{
    outcomes[ticket % OUTCOMES] = (uint64_t)ticket << 32 | outcome;
}

static uint32_t outcome_of(gs_scan_ticket ticket)
{
    uint64_t entry = outcomes[ticket % OUTCOMES];
    return entry >> 32 == ticket ? (uint32_t)entry : ACCEPTED;
}

static CUfunction load_kernel(gs_context *context)
{
    gs_scanner *scanner = &context->visited.scanner;
    if (!scanner->inbox) {
        void *memory = mmap(NULL, sizeof(inbox), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
            return NULL;
        scanner->inbox = memory;
    }
    CUmodule module;
    CUfunction kernel;
    scanner->counters = gs_context_take_scratch(context, COUNTERS_BYTES);
    CUresult result = gs_driver.cuMemHostRegister_v2(scanner->inbox, sizeof(inbox), CU_MEMHOSTREGISTER_DEVICEMAP);
    bool is_loaded = (result == CUDA_SUCCESS || result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) &&
                     !gs_driver.cuMemHostGetDevicePointer_v2(&scanner->inbox_on_device, scanner->inbox, 0) &&
                     scanner->counters && gs_context_zero(context, scanner->counters, COUNTERS_BYTES) &&
                     !gs_driver.cuModuleLoadData(&module, gs_scans_ptx) &&
                     !gs_driver.cuModuleGetFunction(&kernel, module, "gpusan_scan");
    return is_loaded ? kernel : NULL;
}

/* Loading a module waits for the device. */
static CUfunction kernel_of(gs_context *context, CUstream stream)
{
    gs_scanner *scanner = &context->visited.scanner;
    if (scanner->was_loaded)
        return scanner->kernel;
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    if (gs_waiters_exclude(context, gs_waiters_first_patience(context, stream))) {
        gs_mutex_lock(&loading_lock);
        if (!scanner->was_loaded)
            scanner->kernel = load_kernel(context);
        scanner->was_loaded = true;
        gs_mutex_unlock(&loading_lock);
        gs_waiters_admit(context);
    }
    gs_driver_scope_leave(scope);
    gs_process_watch_faults();
    return scanner->kernel;
}

static const char *scan(gs_scan_ticket *ticket, CUstream stream, gs_index_rule rule, int64_t most, uint32_t batches,
                        const gs_scan_note *note)
{
    if (!rule.count || !batches)
        return NULL;
    CUcontext home;
    gs_context *context = gs_context_of_stream(stream, &home);
    CUfunction kernel = context ? kernel_of(context, stream) : NULL;
    if (!kernel)
        return "the kernel that reads its arrays on the device could not be loaded";
    while (!*ticket)
        *ticket = ++last_ticket;
    set_outcome(*ticket, PENDING);

    uint64_t blocks = (rule.count + THREADS - 1) / THREADS;
    uint64_t enough = context->device.multiprocessors * BLOCKS_PER_SM / batches + 1;
    if (most != ALL_VALUES && blocks > enough)
        blocks = enough;
    gs_scanner *scanner = &context->visited.scanner;
    void *parameters[] = {&rule, &most, &scanner->inbox_on_device, &scanner->counters, ticket, (void *)note};
    gs_driver_scope scope = gs_driver_scope_enter(home);
    CUresult result =
        gs_driver.cuLaunchKernel(kernel, (unsigned)blocks, batches, 1, THREADS, 1, 1, 0, stream, parameters, NULL);
    gs_driver_scope_leave(scope);
    return result == CUDA_SUCCESS ? NULL : "the kernel that reads its arrays on the device could not be launched";
}

const char *gs_scan_fetch(gs_scan_ticket *ticket, CUstream stream, uint64_t array, uint64_t count,
                          const gs_scan_note *note)
{
    gs_index_rule rule = {array, sizeof(uint64_t), count, .lowest_used = INT64_MIN};
    return scan(ticket, stream, rule, ALL_VALUES, 1, note);
}

const char *gs_scan_indices(gs_scan_ticket *ticket, CUstream stream, const gs_index_rule *rule, uint32_t batches,
                            const gs_scan_note *note)
{
    /* No object is anywhere near so large. */
    int64_t most = (INT64_C(1) << 60) / (rule->step > 0 ? rule->step : 1);
    return scan(ticket, stream, *rule, most, batches, note);
}

void gs_scan_conclude(gs_scan_ticket ticket, bool was_accepted)
{
    if (ticket)
        set_outcome(ticket, was_accepted ? ACCEPTED : REFUSED);
}

bool gs_is_scan_kernel(CUfunction function)
{
    for (gs_context *context = gs_context_next(NULL); function && context; context = gs_context_next(context))
        if (context->visited.scanner.kernel == function)
            return true;
    return false;
}

static void read_record(inbox *box, size_t index)
{
    const record *answer = &box->records[index];
    uint32_t outcome = outcome_of(answer->ticket);
    if (outcome == PENDING) {
        box->has_news = true;
        return;
    }
    if (outcome == ACCEPTED) {
        unsigned first = (unsigned)__builtin_ctz(answer->wanted);
        answer->note.read(answer->note.bytes, answer->first_index + first, &answer->values[first],
                          (size_t)__builtin_popcount(answer->wanted));
    }
    box->is_full[index] = false;
}

/* A thread that finds no news must know that all has been sent, so it also waits for one that is reading. */
void gs_scans_drain(gs_context *context)
{
    static atomic_bool gap_is_sent;
    inbox *box = context->visited.scanner.inbox;
    if (!box || !(box->has_news || is_draining))
        return;
    gs_mutex_lock(&lock);
    is_draining = true;
    box->has_news = false;
    for (size_t first = 0; first < RECORDS; first += GROUP)
        for (size_t i = first; i < first + GROUP && box->any_is_full[first / GROUP]; i++)
            if (box->is_full[i])
                read_record(box, i);
    if (box->has_overflowed)
        gs_send_gap_once(&gap_is_sent,
                         (gs_gap_event){.reason = "libraries' calls had more pointers and faulty indices in device "
                                                  "memory at once than can be recorded",
                                        .way = GS_WAY_CHECKED});
    is_draining = false;
    gs_mutex_unlock(&lock);
}

void gs_scans_drop_context(gs_context *context)
{
    gs_scans_drain(context);
    context->visited.scanner.kernel = NULL;
    context->visited.scanner.was_loaded = false;
}
