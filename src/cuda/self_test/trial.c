#include "cuda/self_test/trial.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cuda/kernels/jit.h"
#include "instrument/sass/rewrite.h"
#include "plan/snapshot.h"

__asm__(".pushsection .rodata\n .globl gs_trial_ptx\n .hidden gs_trial_ptx\n"
        "gs_trial_ptx:\n .incbin \"" GS_TRIAL_PTX_PATH "\"\n .byte 0\n .popsection\n");
extern const char gs_trial_ptx[];

#define KERNEL "trial"
/* This follows each object. No sum of the objects' own values comes near it. */
#define POISON UINT32_C(0x40000000)

enum { BLOCKS = 2, BLOCK_THREADS = 96, THREADS = BLOCKS * BLOCK_THREADS, ROW_WORDS = 256, TABLE_WORDS = 4 };
enum { OBJECT_BYTES = THREADS * sizeof(uint32_t), ROW_BYTES = ROW_WORDS * sizeof(uint32_t) };
enum { MAILBOX_BYTES = GS_MAILBOX_RECORDS * sizeof(gs_fault_record), MAX_COUNTERS = 1024, LIVE_MAP_BYTES = 4096 };

/* Each object has a word for each thread, and a row to itself. They are in the order of the parameters. */
enum { FIRST, EVEN, ODD, CELL, SUMS, OUT, TABLE, LOADED = TABLE + TABLE_WORDS, ROWS };

typedef struct {
    uint32_t rows[ROWS][ROW_WORDS];
} contents;

/* Each row's node leads to its leaf, or on to the next row's. */
typedef struct {
    gs_snapshot_node unused, nodes[ROWS];
    gs_snapshot_leaf leaves[ROWS];
} snapshot;

/* What a twin needs on the device, all of it zeroed at first. */
typedef struct {
    char sink[GS_SINK_BYTES];
    gs_table_entry table[1 << GS_TABLE_INDEX_BITS];
    snapshot snapshot;
    char live_map[LIVE_MAP_BYTES];
    gs_usage usage[GS_USAGE_SLOTS];
    struct {
        uint32_t mailbox_head;
        gs_hit_counter hits[MAX_COUNTERS];
    } counts;
} twin_memory;

/* Numbered from 1, as in trial.ptx. */
static const struct {
    const char *name;
    gs_space space;
    gs_access access;
    unsigned row;
} planted_errors[] = {
    {"an argument", GS_SPACE_GLOBAL, GS_ACCESS_READ, FIRST},
    {"a table of pointers", GS_SPACE_GLOBAL, GS_ACCESS_WRITE, TABLE + TABLE_WORDS - 1},
    {"a pointer read from memory", GS_SPACE_GLOBAL, GS_ACCESS_READ, LOADED},
    {"one of two arguments", GS_SPACE_GLOBAL, GS_ACCESS_WRITE, ODD},
    {"an atomic", GS_SPACE_GLOBAL, GS_ACCESS_ATOMIC, SUMS},
    {"shared memory", GS_SPACE_SHARED, GS_ACCESS_READ, 0},
};

typedef struct {
    CUfunction original, twin;
    gs_plan plan;
    CUdeviceptr objects, twin_memory, mailbox;
    gs_fault_record *records;
    gs_problem *problem;
} trial;

static bool succeeds(const trial *at, CUresult result, const char *step)
{
    return result == CUDA_SUCCESS || gs_fail(at->problem, "%s gave error %d", step, (int)result);
}

static CUdeviceptr base_of(const trial *at, size_t row)
{
    return at->objects + row * ROW_BYTES;
}

static bool open_device(const trial *at, CUdevice device, unsigned capability)
{
    CUcontext context;
    if (!succeeds(at, gs_driver.cuInit(0), "starting the driver"))
        return false;
    if (10 * gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
            gs_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) !=
        capability)
        return gs_fail(at->problem, "a new process does not see the same GPU");
    return succeeds(at, gs_driver.cuDevicePrimaryCtxRetain(&context, device), "making a second context") &&
           succeeds(at, gs_driver.cuCtxPushCurrent_v2(context), "making a second context");
}

static bool allocate(trial *at)
{
    static const char step[] = "getting memory";
    at->records = mmap(NULL, MAILBOX_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return succeeds(at, at->records == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS, step) &&
           succeeds(at, gs_driver.cuMemHostRegister_v2(at->records, MAILBOX_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP),
                    step) &&
           succeeds(at, gs_driver.cuMemHostGetDevicePointer_v2(&at->mailbox, at->records, 0), step) &&
           succeeds(at, gs_driver.cuMemAlloc_v2(&at->objects, sizeof(contents)), step) &&
           succeeds(at, gs_driver.cuMemAlloc_v2(&at->twin_memory, sizeof(twin_memory)), step) &&
           succeeds(at, gs_driver.cuMemsetD8_v2(at->twin_memory, 0, sizeof(twin_memory)), step);
}

static uint32_t cell_of_node(size_t row)
{
    return (uint32_t)((offsetof(snapshot, nodes) + row * sizeof(gs_snapshot_node)) / GS_CELL_BYTES);
}

static bool fill_snapshot(const trial *at)
{
    snapshot tree = {0};
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t leaf = (uint32_t)((offsetof(snapshot, leaves) + row * sizeof *tree.leaves) / GS_CELL_BYTES) + 1;
        tree.nodes[row] =
            (gs_snapshot_node){base_of(at, row + 1), leaf, row + 1 < ROWS ? cell_of_node(row + 1) : GS_NO_LEAF};
        tree.leaves[row].own = tree.leaves[row].wide = (gs_table_entry){base_of(at, row), OBJECT_BYTES};
    }
    return succeeds(
        at, gs_driver.cuMemcpyHtoD_v2(at->twin_memory + offsetof(twin_memory, snapshot), &tree, sizeof tree), "a copy");
}

static bool load(const trial *at, const gs_text *cubin, CUfunction *function, const char *step)
{
    CUmodule module;
    return succeeds(at, gs_driver.cuModuleLoadData(&module, cubin->bytes), step) &&
           succeeds(at, gs_driver.cuModuleGetFunction(function, module, KERNEL), step);
}

static bool compile(const trial *at, unsigned capability, gs_twin_code *code)
{
    *code = (gs_twin_code){.optimisation_level = -1, .target = capability};
    gs_text_puts(&code->ptx, gs_trial_ptx);
    return (!code->ptx.failed && gs_jit_compile(code, capability)) ||
           gs_fail(at->problem, "the driver did not compile its kernel");
}

static bool patch(trial *at, const gs_text *original, gs_text *twin)
{
    static jmp_buf on_exhausted;
    static gs_arena arena = {.on_exhausted = &on_exhausted};
    if (setjmp(on_exhausted))
        return gs_fail(at->problem, "host memory ran out");
    gs_problem cause;
    const gs_cubin_bindings *bindings;
    gs_span bytes = {.bytes = (const void *)original->bytes, .size = original->length};
    const gs_cubin_index *index = gs_cubin_index_read(&arena, bytes, &cause);
    if (!index || !gs_rewrite_machine_code(index, KERNEL, &(gs_variant){0}, twin, &bindings, &at->plan, &cause))
        return gs_fail(at->problem, "its kernel could not be patched: %s", cause.message);
    return at->plan.counter_count + at->plan.sites.count < MAX_COUNTERS ||
           gs_fail(at->problem, "its kernel has too many sites");
}

static void fill_block(const trial *at, void *const *parameters, uint32_t serial, void *block, uint32_t *shared_bytes)
{
    const gs_plan *plan = &at->plan;
    gs_bounds bounds[plan->inputs.count + 1];
    for (size_t i = 0; i < plan->inputs.count; i++) {
        const gs_plan_input *input = &plan->inputs.items[i];
        uint64_t word = 0;
        if (!input->variable)
            memcpy(&word, (const char *)parameters[input->parameter] + input->offset_in_parameter, sizeof word);
        bounds[i] = (gs_bounds){word, word, word - at->objects < sizeof(contents) ? OBJECT_BYTES : 0};
    }
    gs_launch_header header = {.sink = at->twin_memory + offsetof(twin_memory, sink),
                               .table = at->twin_memory + offsetof(twin_memory, table),
                               .lowest_address = at->objects < at->twin_memory ? at->objects : at->twin_memory,
                               .mailbox = at->mailbox,
                               .mailbox_head = at->twin_memory + offsetof(twin_memory, counts.mailbox_head),
                               .hits = at->twin_memory + offsetof(twin_memory, counts.hits),
                               .live_map = at->twin_memory + offsetof(twin_memory, live_map),
                               .usage = at->twin_memory + offsetof(twin_memory, usage),
                               .snapshot = at->twin_memory + offsetof(twin_memory, snapshot),
                               .snapshot_classes =
                                   gs_snapshot_class_bit(at->objects) | gs_snapshot_class_bit(base_of(at, ROWS)),
                               .snapshot_root = cell_of_node(0),
                               .launch_serial = serial,
                               .twin_id = 1};
    *shared_bytes = gs_plan_fill_block(plan, &header, bounds, block);
}

static bool reset(const trial *at)
{
    contents first;
    for (uint32_t row = 0; row < ROWS; row++)
        for (uint32_t i = 0; i < ROW_WORDS; i++)
            first.rows[row][i] = i < THREADS ? (row + 1) * (i + 1) : POISON;
    memcpy(first.rows[CELL], &(CUdeviceptr){base_of(at, LOADED)}, sizeof(CUdeviceptr));
    memset(at->records, 0, 2 * sizeof *at->records);
    size_t counts = offsetof(twin_memory, counts);
    return succeeds(at, gs_driver.cuMemcpyHtoD_v2(at->objects, &first, sizeof first), "a copy") &&
           succeeds(at, gs_driver.cuMemsetD8_v2(at->twin_memory + counts, 0, sizeof(twin_memory) - counts), "a fill");
}

/* `planted` is 0 for a correct launch. */
static bool launch(const trial *at, CUfunction function, uint32_t planted, contents *result)
{
    CUdeviceptr pointers[LOADED];
    for (size_t row = 0; row < LOADED; row++)
        pointers[row] = base_of(at, row);
    uint64_t block[at->plan.block_bytes / sizeof(uint64_t) + 1];
    void *parameters[] = {&pointers[FIRST], &pointers[EVEN], &pointers[ODD],
                          &pointers[CELL],  &pointers[SUMS], &pointers[OUT],
                          &pointers[TABLE], &planted,        block};
    uint32_t shared_bytes = 0;
    if (function == at->twin)
        fill_block(at, parameters, planted + 1, block, &shared_bytes);
    const char *step = function == at->twin ? "running the patched kernel" : "running its kernel";
    return reset(at) &&
           succeeds(at,
                    gs_driver.cuLaunchKernel(function, BLOCKS, 1, 1, BLOCK_THREADS, 1, 1, shared_bytes, NULL,
                                             parameters, NULL),
                    step) &&
           succeeds(at, gs_driver.cuMemcpyDtoH_v2(result, at->objects, sizeof *result), step);
}

static bool runs_unchanged(const trial *at, const contents *wanted)
{
    contents found;
    if (!launch(at, at->twin, 0, &found))
        return false;
    if (at->records[0].sequence)
        return gs_fail(at->problem, "a correct access was reported");
    return memcmp(&found, wanted, sizeof found) == 0 || gs_fail(at->problem, "patching changed a result");
}

static bool is_recorded(const trial *at, size_t error)
{
    const gs_fault_record *record = &at->records[0];
    gs_fault fault;
    if (at->records[1].sequence || record->twin_id != 1 || record->launch_serial != error + 2 ||
        record->block[0] != BLOCKS - 1 || record->thread[0] != BLOCK_THREADS - 1 ||
        !gs_plan_explain(&at->plan, record, &fault))
        return false;
    bool names_object = fault.bounds.base == base_of(at, planted_errors[error].row) &&
                        fault.bounds.size_bytes == OBJECT_BYTES && fault.offset == OBJECT_BYTES;
    return fault.space == planted_errors[error].space && fault.access == planted_errors[error].access &&
           fault.size_bytes == sizeof(uint32_t) && (names_object || fault.space == GS_SPACE_SHARED);
}

/* Only the last thread's own words may differ, and it must not have read past an object. */
static bool is_defused(contents *found, const contents *wanted)
{
    if (found->rows[OUT][THREADS - 1] >= POISON)
        return false;
    for (size_t row = 0; row < ROWS; row++)
        found->rows[row][THREADS - 1] = wanted->rows[row][THREADS - 1];
    return memcmp(found, wanted, sizeof *found) == 0;
}

static bool finds_errors(const trial *at, const contents *wanted)
{
    for (size_t error = 0; error < GS_COUNT_OF(planted_errors); error++) {
        contents found;
        const char *name = planted_errors[error].name;
        if (!launch(at, at->twin, (uint32_t)error + 1, &found))
            return false;
        if (at->records[0].sequence != 1)
            return gs_fail(at->problem, "an overflow of %s was missed", name);
        if (!is_recorded(at, error))
            return gs_fail(at->problem, "an overflow of %s was recorded wrongly", name);
        if (!is_defused(&found, wanted))
            return gs_fail(at->problem, "an overflow of %s was not defused", name);
    }
    return true;
}

gs_self_test_verdict gs_self_test_run(CUdevice device, unsigned capability, gs_problem *problem)
{
    trial at = {.problem = problem};
    gs_twin_code code;
    gs_text twin = {0};
    contents wanted;
    /* A newer compiler may write what gpusan cannot patch. That says nothing about the twins that it can make. */
    if (!open_device(&at, device, capability) || !allocate(&at) || !fill_snapshot(&at) ||
        !compile(&at, capability, &code) || !load(&at, &code.cubin, &at.original, "loading its kernel") ||
        !launch(&at, at.original, 0, &wanted) || !patch(&at, &code.cubin, &twin))
        return GS_SELF_TEST_UNTRIED;
    bool has_passed = load(&at, &twin, &at.twin, "loading the patched kernel") && runs_unchanged(&at, &wanted) &&
                      finds_errors(&at, &wanted);
    return has_passed ? GS_SELF_TEST_PASSED : GS_SELF_TEST_FAILED;
}
