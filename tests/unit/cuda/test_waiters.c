/* Launches beside work that waits, on a model of a GPU whose streams run only when the test says so. As on a real one,
 * loading a module and growing the stack wait for all streams. The test fails if such a wait could never end. */
#include "fake.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/faults/checkpoint.h"
#include "cuda/graphs/graph_waiters.h"
#include "cuda/kernels/kernel_table.h"
#include "cuda/kernels/stack_room.h"
#include "cuda/launch/foreign_events.h"
#include "cuda/launch/launch_waiters.h"
#include "cuda/teardown.h"

enum {
    MULTIPROCESSORS = 4,
    RESIDENT_THREADS = MULTIPROCESSORS * 2048,
    CROWD = MULTIPROCESSORS * 7, /* blocks of 256 threads */
    TWIN_REGISTERS = 80,
    OWN_STACK_BYTES = 1024,
    MAX_FUNCTIONS = 32,
    MAX_EVENTS = 1024,
    NEVER = -1,
};
enum { POLL, WORK, RECUR, OPAQUE, ORIGINALS };

#define ENTRY(name, body)                                                                                              \
    ".visible .entry " name "(.param .u64 a) { .reg .pred %p; .reg .b32 %i, %s, %t; .reg .b64 %a, %b;\n"               \
    "ld.param.u64 %a, [a]; ld.global.u32 %i, [%a]; mad.wide.u32 %b, %i, 4, %a; st.global.u32 [%b], %i;\n"              \
    "mov.u32 %t, tile; mad.lo.u32 %s, %i, 4, %t; st.shared.u32 [%s], %i;\n" body "ret; }\n"

/* clang-format off */
static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n.extern .shared .align 4 .b8 tile[];\n"
                          ".func again() { call again; ret; }\n"
                          ENTRY("poll", "L: ld.volatile.global.u32 %i, [%a]; setp.eq.u32 %p, %i, 0; @%p bra L;")
                          ENTRY("work", "")
                          ENTRY("recur", "call again;");
/* clang-format on */

typedef struct {
    int registers, local_bytes;
} function;

typedef struct {
    unsigned queued, done;
    unsigned stuck_at;  /* the number of a waiter that goes on until the test ends it, or 0 */
    int queries_to_end; /* then all that can has ended */
} stream;

typedef struct {
    stream *in;
    unsigned after;
} event;

static struct {
    function functions[MAX_FUNCTIONS];
    unsigned function_count, event_count;
    event events[MAX_EVENTS];
    stream first, second;
    int twin_local_bytes;
    size_t stack_bytes;
    const function *ran;
    uint32_t shared_bytes;
    void (*while_loading)(void);
} gpu;

static char module_handle;
static uint64_t argument;

static stream *stream_of(CUstream handle)
{
    return handle == (CUstream)&gpu.first || handle == (CUstream)&gpu.second ? (stream *)handle : NULL;
}

static void run_out(stream *subject)
{
    subject->done = subject->stuck_at ? subject->stuck_at - 1 : subject->queued;
}

static void wait_for_device(void)
{
    if (gpu.first.stuck_at || gpu.second.stuck_at)
        fail_msg("deadlock");
    run_out(&gpu.first);
    run_out(&gpu.second);
}

static CUresult query(stream *subject, unsigned position)
{
    if (subject && subject->queries_to_end != NEVER && subject->queries_to_end-- == 0) {
        subject->queries_to_end = 0;
        run_out(subject);
    }
    return subject && subject->done < position ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

static CUresult query_stream(CUstream handle)
{
    return query(stream_of(handle), stream_of(handle) ? stream_of(handle)->queued : 0);
}

static CUresult query_event(CUevent handle)
{
    return query(((event *)handle)->in, ((event *)handle)->after);
}

static CUresult create_event(CUevent *handle, unsigned flags)
{
    (void)flags;
    assert_true(gpu.event_count < MAX_EVENTS);
    *handle = (CUevent)&gpu.events[gpu.event_count++];
    return CUDA_SUCCESS;
}

static CUresult record_event(CUevent handle, CUstream in)
{
    *(event *)handle = (event){stream_of(in), stream_of(in) ? stream_of(in)->queued : 0};
    return CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver's type */
static CUresult load(CUmodule *module, const void *text, unsigned count, CUjit_option *names, void **values)
{
    assert_true(count && names && values);
    if (gpu.while_loading)
        gpu.while_loading();
    wait_for_device();
    const char *cap = strstr(text, ".maxnreg");
    int registers = cap ? (int)strtol(cap + strlen(".maxnreg"), NULL, 10) : TWIN_REGISTERS;
    gpu.functions[gpu.function_count] = (function){registers < 24 ? 24 : registers, gpu.twin_local_bytes};
    *module = (CUmodule)&gpu.functions[gpu.function_count++];
    return CUDA_SUCCESS;
}

static CUresult get_function(CUfunction *found, CUmodule module, const char *name)
{
    (void)name;
    *found = (CUfunction)module;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, CUfunction handle)
{
    const function *subject = (function *)handle;
    const int values[CU_FUNC_ATTRIBUTE_MAX] = {[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] =
                                                   subject->registers > 64 ? 768 : 1024,
                                               [CU_FUNC_ATTRIBUTE_NUM_REGS] = subject->registers,
                                               [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = subject->local_bytes,
                                               [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 48 << 10};
    *value = values[attribute];
    return CUDA_SUCCESS;
}

static CUresult get_occupancy(int *blocks, CUfunction handle, int threads, size_t shared_bytes)
{
    (void)shared_bytes;
    int registers = ((function *)handle)->registers;
    *blocks = 65536 / (registers < 32 ? 32 : registers) / threads;
    return CUDA_SUCCESS;
}

static CUresult get_device_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    assert_true(attribute == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR && device == 0);
    *value = RESIDENT_THREADS / MULTIPROCESSORS;
    return CUDA_SUCCESS;
}

static CUresult get_limit(size_t *value, CUlimit limit)
{
    assert_int_equal(limit, CU_LIMIT_STACK_SIZE);
    *value = gpu.stack_bytes;
    return CUDA_SUCCESS;
}

static CUresult set_limit(CUlimit limit, size_t value)
{
    assert_int_equal(limit, CU_LIMIT_STACK_SIZE);
    if (value != gpu.stack_bytes)
        wait_for_device();
    fake.capacity_bytes += (gpu.stack_bytes - value) * RESIDENT_THREADS;
    gpu.stack_bytes = value;
    return CUDA_SUCCESS;
}

static CUresult get_memory(size_t *free_bytes, size_t *all_bytes)
{
    *free_bytes = *all_bytes = fake.capacity_bytes - fake.physical_bytes;
    return CUDA_SUCCESS;
}

static CUresult run(const gs_launch *launch)
{
    gpu.ran = (const function *)launch->function;
    gpu.shared_bytes = launch->config.sharedMemBytes;
    if ((size_t)gpu.ran->local_bytes > gpu.stack_bytes)
        set_limit(CU_LIMIT_STACK_SIZE, (size_t)gpu.ran->local_bytes);
    if (launch->config.hStream)
        stream_of(launch->config.hStream)->queued++;
    return CUDA_SUCCESS;
}

static int start(void **state)
{
    fake_start(state);
    fake.settings.native_allocator = true;
    memset(&gpu, 0, sizeof gpu);
    gpu.function_count = ORIGINALS;
    gpu.stack_bytes = OWN_STACK_BYTES;
    gs_driver.cuModuleLoadDataEx = load;
    gs_driver.cuModuleGetFunction = get_function;
    gs_driver.cuFuncGetAttribute = get_attribute;
    gs_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor = get_occupancy;
    gs_driver.cuDeviceGetAttribute = get_device_attribute;
    gs_driver.cuStreamQuery = query_stream;
    gs_driver.cuEventQuery = query_event;
    gs_driver.cuEventCreate = create_event;
    gs_driver.cuEventRecord = record_event;
    gs_driver.cuCtxGetLimit = get_limit;
    gs_driver.cuCtxSetLimit = set_limit;
    gs_driver.cuMemGetInfo_v2 = get_memory;
    ((gs_context *)*state)->device = (gs_device){.capability = 90,
                                                 .multiprocessors = MULTIPROCESSORS,
                                                 .registers_per_multiprocessor = 65536,
                                                 .registers_per_block = 65536,
                                                 .max_shared_bytes = 100 << 10};
    gs_modules_add_image(&module_handle, false, ptx, (gs_jit_options){0});
    static const char *const names[ORIGINALS] = {"poll", "work", "recur", "opaque"};
    for (size_t i = 0; i < ORIGINALS; i++) {
        gpu.functions[i].registers = 32;
        gs_modules_add_function(&gpu.functions[i], &module_handle, names[i]);
    }
    argument = allocate(100);
    return 0;
}

static void assert_runs(int kernel, unsigned blocks, unsigned threads, stream *in, gs_way way)
{
    void *parameters[] = {&argument};
    gs_launch launch = {run, .config = {blocks, 1, 1, threads, 1, 1, 0, (CUstream)in, NULL, 0},
                        (CUfunction)&gpu.functions[kernel], parameters};
    unsigned before = fake.launches[way];
    assert_int_equal(gs_launch_checked(&launch), CUDA_SUCCESS);
    assert_int_equal(fake.launches[way], before + 1);
    assert_int_equal(gpu.ran != &gpu.functions[kernel], way == GS_WAY_CHECKED);
}

static void start_waiter(int kernel, unsigned blocks)
{
    assert_runs(kernel, blocks, 256, &gpu.first, kernel == OPAQUE ? GS_WAY_UNCHECKED : GS_WAY_CHECKED);
    gpu.first.stuck_at = gpu.first.queued;
}

static void end_waiter(void)
{
    gpu.first.stuck_at = 0;
    wait_for_device();
}

static void assert_is_compact(void)
{
    assert_int_equal(gpu.ran->registers, 32);
    assert_int_equal(gpu.shared_bytes, 0);
}

static void a_waiter_and_its_producer_keep_their_size(void **state)
{
    (void)state;
    gs_kernel_preload(&gpu.functions[WORK]);
    start_waiter(POLL, CROWD);
    assert_is_compact();
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    assert_is_compact();
    assert_runs(WORK, 1, 256, &gpu.first, GS_WAY_CHECKED);
    assert_int_equal(gpu.ran->registers, TWIN_REGISTERS);

    end_waiter();
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    assert_int_equal(gpu.ran->registers, TWIN_REGISTERS);
    assert_int_equal(fake.gaps, 0);
}

static CUresult record_context_event(CUcontext context, CUevent handle)
{
    (void)context;
    fake.waits++;
    return record_event(handle, (CUstream)&gpu.first);
}

static void a_checkpoint_waits_for_work_but_not_for_captures_or_waiters(void **state)
{
    (void)state;
    gs_driver.cuCtxRecordEvent = record_context_event;
    assert_runs(WORK, 1, 32, &gpu.first, GS_WAY_CHECKED);
    gpu.first.queries_to_end = 100;
    fake.waits = 0;
    gs_cuda_checkpoint();
    assert_int_equal(gpu.first.done, 1);
    gs_cuda_checkpoint();
    assert_int_equal(fake.waits, 1);
    assert_int_equal(fake.gaps, 0);

    assert_runs(WORK, 2, 32, &gpu.first, GS_WAY_CHECKED);
    gs_checkpoint_count_capture(1);
    gs_cuda_checkpoint();
    gs_checkpoint_count_capture(-1);
    assert_int_equal(fake.waits, 1);
    assert_int_equal(fake.gaps, 1);

    start_waiter(POLL, 1);
    gs_cuda_checkpoint();
    assert_int_equal(gpu.first.done, 2);
    gpu.first.stuck_at = 0;
    gs_cuda_checkpoint();
    assert_int_equal(gpu.first.done, 3);
}

static void a_kernel_that_cannot_be_read_may_be_a_waiter(void **state)
{
    (void)state;
    gs_kernel_preload(&gpu.functions[WORK]);
    start_waiter(OPAQUE, CROWD);
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    assert_is_compact();
}

static void a_producer_may_be_loaded_by_running_it(void **state)
{
    (void)state;
    assert_runs(WORK, 1, 32, &gpu.first, GS_WAY_CHECKED);
    start_waiter(POLL, CROWD);
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    assert_is_compact();
}

static void a_wide_producer_is_prepared_for(void **state)
{
    (void)state;
    gs_kernel_preload(&gpu.functions[WORK]);
    start_waiter(POLL, 1);
    assert_runs(WORK, 1, 1024, &gpu.second, GS_WAY_CHECKED);
    end_waiter();
    assert_runs(WORK, 1, 1024, &gpu.second, GS_WAY_CHECKED);
    assert_int_equal(gpu.ran->registers, 64);
}

static void a_variant_that_was_kept_out_comes_before_the_next_waiter(void **state)
{
    (void)state;
    assert_runs(WORK, 1, 32, &gpu.second, GS_WAY_CHECKED);
    start_waiter(POLL, 1);
    gs_waiters_release_stream((CUstream)&gpu.first);
    assert_runs(WORK, 1, 1024, &gpu.second, GS_WAY_UNCHECKED);
    assert_int_equal(fake.gaps, 1);
    uint64_t start_us = gs_now_us();
    for (int i = 0; i < 100; i++)
        assert_runs(WORK, 1, 1024, &gpu.second, GS_WAY_UNCHECKED);
    assert_true(gs_now_us() - start_us < 10000000);

    end_waiter();
    start_waiter(POLL, 1);
    assert_runs(WORK, 1, 1024, &gpu.second, GS_WAY_CHECKED);
}

static void nothing_is_loaded_behind_a_stream_that_waits(void **state)
{
    (void)state;
    gs_waiter_queue *queue = gs_launch_begin_stream_wait((CUstream)&gpu.first);
    gpu.first.stuck_at = ++gpu.first.queued;
    gs_waiter_end(queue);
    gs_kernel_preload(&gpu.functions[POLL]);
    assert_runs(WORK, 1, 32, &gpu.first, GS_WAY_UNCHECKED);
    end_waiter();
    assert_runs(WORK, 1, 32, &gpu.first, GS_WAY_CHECKED);
}

static void a_producer_that_was_loaded_unseen_is_not_kept_long(void **state)
{
    (void)state;
    start_waiter(POLL, CROWD);
    uint64_t start_us = gs_now_us();
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_UNCHECKED);
    assert_true(gs_now_us() - start_us < 10000000);
}

static void a_scan_does_not_leave_later_launches_unchecked(void **state)
{
    (void)state;
    gpu.first.queries_to_end = NEVER;
    for (int i = 0; i < 1000; i++)
        assert_runs(POLL, 1, 256, &gpu.first, GS_WAY_CHECKED);
    gpu.first.queries_to_end = 50;
    assert_runs(WORK, 1, 32, &gpu.first, GS_WAY_CHECKED);
    assert_true(gpu.event_count < 200);
}

static void other_work_behind_a_scan_is_no_waiter(void **state)
{
    (void)state;
    assert_runs(POLL, 1, 256, &gpu.first, GS_WAY_CHECKED);
    run_out(&gpu.first);
    gpu.first.queued++;
    gpu.first.queries_to_end = NEVER;
    assert_runs(WORK, 1, 32, &gpu.first, GS_WAY_CHECKED);
}

static void a_crowd_lets_an_earlier_large_twin_go_first(void **state)
{
    (void)state;
    gs_kernel_preload(&gpu.functions[WORK]);
    assert_runs(POLL, 1, 256, &gpu.first, GS_WAY_CHECKED);
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    gpu.second.queries_to_end = 20;
    start_waiter(POLL, CROWD);
    assert_int_equal(gpu.second.done, gpu.second.queued);
    end_waiter();
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    assert_is_compact();
}

static void a_crowd_that_cannot_be_read_does_too(void **state)
{
    (void)state;
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    gpu.second.queries_to_end = 20;
    start_waiter(OPAQUE, CROWD);
    assert_int_equal(gpu.second.done, gpu.second.queued);
    end_waiter();
}

static void a_librarys_crowd_does_too_and_leaves_later_twins_alone(void **state)
{
    (void)state;
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    gpu.second.queries_to_end = 20;
    bool is_kernel_handle;
    gs_module *module = gs_modules_find_function(&gpu.functions[OPAQUE], &is_kernel_handle)->module;
    module->is_vendors = true;
    start_waiter(OPAQUE, CROWD);
    module->is_vendors = false;
    assert_int_equal(gpu.second.done, gpu.second.queued);
    end_waiter();
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    assert_int_equal(gpu.ran->registers, TWIN_REGISTERS);
}

static void only_a_graph_with_an_unread_crowd_waits_for_a_large_twin(void **state)
{
    gs_context *context = *state;
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    for (unsigned blocks = 1; blocks <= CROWD; blocks += CROWD - 1) {
        gs_node node = {.type = CU_GRAPH_NODE_TYPE_KERNEL,
                        .why_lost = "unread",
                        .work.kernel.original = {NULL, blocks, 1, 1, 256, 1, 1, .ctx = context->handle}};
        gs_node_list list = {.nodes = {&node, 1, 1}};
        gs_graph_waiting waiting = {0};
        bool is_changed = true;
        gpu.second.queries_to_end = 20;
        gs_graph_waiting_begin(&waiting, &list, &is_changed, context, (CUstream)&gpu.first);
        gs_graph_waiting_launch(&waiting, &list, &is_changed, context, (CUstream)&gpu.first);
        assert_int_equal(gpu.second.done == gpu.second.queued, blocks == CROWD);
        gs_graph_waiting_end(&waiting, context, (CUstream)&gpu.first);
    }
}

static void a_twin_that_cannot_be_small_enough_gives_way(void **state)
{
    (void)state;
    gpu.functions[POLL].registers = 16;
    assert_runs(POLL, CROWD, 256, &gpu.first, GS_WAY_CHECKED);
    gpu.functions[WORK].registers = 128;
    gs_kernel_preload(&gpu.functions[WORK]);
    assert_runs(POLL, CROWD, 256, &gpu.first, GS_WAY_UNCHECKED);
    assert_runs(POLL, 1, 256, &gpu.first, GS_WAY_CHECKED);
    assert_int_equal(fake.gaps, 1);
}

static void the_smallest_twin_gives_way_beside_an_unread_crowd(void **state)
{
    (void)state;
    gpu.functions[WORK].registers = 16;
    gs_kernel_preload(&gpu.functions[WORK]);
    start_waiter(OPAQUE, CROWD);
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_UNCHECKED);
    end_waiter();
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
}

static void the_smallest_twin_goes_first_every_time(void **state)
{
    (void)state;
    gpu.functions[WORK].registers = 16;
    for (int round = 0; round < 2; round++) {
        assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
        gpu.second.queries_to_end = 20;
        start_waiter(OPAQUE, CROWD);
        assert_int_equal(gpu.second.done, gpu.second.queued);
        end_waiter();
    }
}

static void only_a_non_blocking_stream_joins_the_legacy_one(void **state)
{
    (void)state;
    gpu.functions[POLL].registers = 16;
    start_waiter(OPAQUE, 1);
    end_waiter();
    gs_waiters_note_new_stream(CU_STREAM_DEFAULT);
    assert_runs(POLL, CROWD, 256, NULL, GS_WAY_CHECKED);
    gs_waiters_note_new_stream(CU_STREAM_NON_BLOCKING);
    assert_runs(POLL, CROWD, 256, NULL, GS_WAY_UNCHECKED);
    assert_runs(POLL, 1, 256, NULL, GS_WAY_CHECKED);
}

static void a_graph_chooses_its_smallest_twins_again_beside_a_crowd(void **state)
{
    gs_context *context = *state;
    gs_node node = {.type = CU_GRAPH_NODE_TYPE_KERNEL,
                    .work.kernel = {.is_prepared = true, .is_replaced = true, .has_more_registers = true}};
    gs_node_list list = {.nodes = {&node, 1, 1}};
    gs_graph_waiting waiting = {GS_ROOM_SCARCE, .stack_generation = gs_stack_generation()};
    for (int has_crowd = 0; has_crowd <= 1; has_crowd++) {
        bool is_changed = false;
        if (has_crowd)
            start_waiter(OPAQUE, CROWD);
        gs_graph_waiting_begin(&waiting, &list, &is_changed, context, (CUstream)&gpu.second);
        gs_graph_waiting_end(&waiting, context, (CUstream)&gpu.second);
        assert_int_equal(node.work.kernel.is_prepared, !has_crowd);
        assert_int_equal(waiting.present_room, has_crowd ? GS_ROOM_SCARCE_IN_REGISTERS : GS_ROOM_SCARCE);
    }
    end_waiter();
}

static pthread_t other_thread;

static void *queue_stream_wait(void *unused)
{
    gs_waiter_queue *queue = gs_launch_begin_stream_wait((CUstream)&gpu.first);
    gpu.first.stuck_at = ++gpu.first.queued;
    gs_waiter_end(queue);
    return unused;
}

static void let_other_thread_try(void)
{
    assert_int_equal(pthread_create(&other_thread, NULL, queue_stream_wait, NULL), 0);
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
}

static void no_waiter_slips_in_during_a_load(void **state)
{
    (void)state;
    gpu.while_loading = let_other_thread_try;
    assert_runs(WORK, 1, 32, &gpu.second, GS_WAY_CHECKED);
    pthread_join(other_thread, NULL);
    assert_int_equal(gpu.first.stuck_at, 1);
}

static size_t shown_limit(void)
{
    size_t limit_bytes = 0;
    assert_int_equal(gs_stack_limit_get(&limit_bytes), CUDA_SUCCESS);
    return limit_bytes;
}

static void the_stack_grows_only_ahead_of_a_waiter(void **state)
{
    start_waiter(POLL, 1);
    end_waiter();
    gpu.twin_local_bytes = 2 * OWN_STACK_BYTES;
    gs_kernel_preload(&gpu.functions[WORK]);
    start_waiter(POLL, 1);
    assert_runs(WORK, 1, 32, &gpu.second, GS_WAY_CHECKED);
    assert_int_equal(shown_limit(), OWN_STACK_BYTES);
    assert_int_equal(gs_stack_limit_set(OWN_STACK_BYTES), CUDA_SUCCESS);
    assert_int_equal(gs_stack_give_back_if_idle(*state), OWN_STACK_BYTES * RESIDENT_THREADS);

    end_waiter();
    assert_true(gs_stack_give_back(*state));
    start_waiter(POLL, 1);
    assert_runs(WORK, 1, 32, &gpu.second, GS_WAY_UNCHECKED);
}

static void the_stack_for_recursion_is_only_borrowed(void **state)
{
    gs_context *context = *state;
    uint64_t free_bytes = fake.capacity_bytes - fake.physical_bytes;
    for (int round = 0; round < 3; round++) {
        assert_runs(RECUR, 1, 32, &gpu.first, GS_WAY_CHECKED);
        assert_true(gpu.stack_bytes > 2 * OWN_STACK_BYTES + 8192);
        assert_int_equal(shown_limit(), OWN_STACK_BYTES);
        assert_int_equal(fake.capacity_bytes - fake.physical_bytes + gs_memory_release_idle(), free_bytes);
        if (round < 2)
            gs_context_after_wait(context, gs_context_before_wait(context));
        if (round == 0)
            gs_stack_note_wait(context);
        else if (round == 1)
            assert_int_equal(gs_memory_release_idle(), 0);
        else
            assert_true(gs_memory_made_room(CUDA_ERROR_OUT_OF_MEMORY));
        assert_int_equal(gpu.stack_bytes, OWN_STACK_BYTES);
    }
    assert_int_equal(gs_stack_limit_set(30000), CUDA_SUCCESS);
    assert_runs(RECUR, 1, 32, &gpu.first, GS_WAY_CHECKED);
    assert_true(gpu.stack_bytes > 2 * 30000 + 8192);
    assert_int_equal(shown_limit(), 30000);

    assert_true(gs_stack_give_back(context));
    fake.capacity_bytes = fake.physical_bytes + MIB;
    assert_runs(RECUR, 1, 32, &gpu.first, GS_WAY_UNCHECKED);
    assert_int_equal(gpu.stack_bytes, 30000);
}

static gs_room room_in_graph(gs_context *context, bool is_chain)
{
    size_t first = 0;
    gs_node nodes[2] = {{.type = CU_GRAPH_NODE_TYPE_KERNEL},
                        {.type = CU_GRAPH_NODE_TYPE_KERNEL, .dependencies = &first, .dependency_count = is_chain}};
    for (int i = POLL; i <= WORK; i++) {
        nodes[i].work.kernel.handle = &gpu.functions[i];
        nodes[i].work.kernel.original =
            (CUDA_KERNEL_NODE_PARAMS_v2){NULL, i == POLL ? CROWD : 1, 1, 1, 256, 1, 1, .ctx = context->handle};
        gs_kernel_preload(&gpu.functions[i]);
    }
    gs_node_list list = {.nodes = {nodes, 2, 2}};
    gs_graph_waiting waiting = {0};
    bool is_changed = true;
    gs_graph_waiting_begin(&waiting, &list, &is_changed, context, (CUstream)&gpu.first);
    gs_graph_waiting_launch(&waiting, &list, &is_changed, context, (CUstream)&gpu.first);
    gpu.first.stuck_at = ++gpu.first.queued;
    gs_graph_waiting_end(&waiting, context, (CUstream)&gpu.first);
    assert_true(gs_waiters_room(context, (CUstream)&gpu.second) >= GS_ROOM_SCARCE);
    end_waiter();
    return waiting.room;
}

static void a_graphs_branches_may_wait_for_each_other(void **state)
{
    assert_int_equal(room_in_graph(*state, true), GS_ROOM_AMPLE);
    assert_int_equal(room_in_graph(*state, false), GS_ROOM_SCARCE);
}

static void a_graphs_branch_may_take_all_registers(void **state)
{
    gpu.functions[POLL].registers = 64;
    assert_int_equal(room_in_graph(*state, false), GS_ROOM_EXACT);
}

static void a_reset_forgets_all_waiters(void **state)
{
    start_waiter(OPAQUE, CROWD);
    assert_false(gs_waiters_have_ended(*state, GS_WAIT_NEVER));
    gs_teardown_context(((gs_context *)*state)->handle);
    assert_true(gs_waiters_have_ended(*state, GS_WAIT_NEVER));
    assert_int_equal(gs_waiters_room(*state, (CUstream)&gpu.second), GS_ROOM_AMPLE);
}

static unsigned twins_loaded_by_launch(void)
{
    size_t before = gpu.function_count;
    assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
    return (unsigned)(gpu.function_count - before);
}

static void a_reset_forgets_that_a_partial_twin_was_put_off(void **state)
{
    for (int round = 0; round < 2; round++) {
        fake.settings.no_proofs = false;
        fake.settings.forces_proofs = true;
        gs_kernel_preload(&gpu.functions[WORK]);
        if (round == 0) {
            start_waiter(OPAQUE, 1);
            assert_int_equal(twins_loaded_by_launch(), 0);
            end_waiter();
        } else {
            /* Only a partial twin that follows the usual one can be put off. */
            fake.settings.no_proofs = true;
            assert_int_equal(twins_loaded_by_launch(), 1);
            fake.settings.no_proofs = false;
        }
        /* Once it is put off, the next few launches do not try again. */
        assert_int_equal(twins_loaded_by_launch(), round);
        if (round == 0) {
            const void *old = *state;
            fake_finish(state);
            start(state);
            assert_ptr_equal(*state, old);
        }
    }
}

/* From here on there are several contexts. The first stream belongs to `other`, and is its legacy stream too. */
static char other;
static CUcontext stack[8], primary;
static unsigned depth, generation;

static CUresult get_current(CUcontext *handle)
{
    *handle = stack[depth];
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext handle)
{
    stack[++depth] = handle;
    return CUDA_SUCCESS;
}

static CUresult pop(CUcontext *handle)
{
    *handle = stack[depth--];
    return CUDA_SUCCESS;
}

static CUresult get_home(CUstream in, CUcontext *handle)
{
    *handle = in == (CUstream)&gpu.first ? (CUcontext)&other : primary;
    return CUDA_SUCCESS;
}

static CUresult get_id(CUcontext handle, unsigned long long *id)
{
    (void)handle;
    *id = generation;
    return CUDA_SUCCESS;
}

static CUresult record_at_home(CUevent handle, CUstream in)
{
    CUcontext home;
    if (in == CU_STREAM_LEGACY && stack[depth] != primary)
        in = (CUstream)&gpu.first;
    get_home(in, &home);
    assert_ptr_equal(stack[depth], home);
    return record_event(handle, in);
}

static CUresult get_any_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = 0;
    return attribute == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR
               ? get_device_attribute(value, attribute, device)
               : CUDA_SUCCESS;
}

static int start_with_other(void **state)
{
    start(state);
    gs_driver.cuDeviceGetAttribute = get_any_attribute;
    stack[depth = 0] = primary = ((gs_context *)*state)->handle;
    gs_driver.cuCtxGetCurrent = get_current;
    gs_driver.cuCtxPushCurrent_v2 = push;
    gs_driver.cuCtxPopCurrent_v2 = pop;
    gs_driver.cuStreamGetCtx = get_home;
    gs_driver.cuCtxGetId = get_id;
    gs_driver.cuEventRecord = record_at_home;
    generation++;
    return 0;
}

static int finish_with_other(void **state)
{
    assert_int_equal(depth, 0);
    gs_teardown_context((CUcontext)&other);
    return fake_finish(state);
}

static CUresult run_for_ever(const gs_launch *launch)
{
    gpu.ran = (const function *)launch->function;
    gpu.first.stuck_at = ++gpu.first.queued;
    return CUDA_SUCCESS;
}

static void start_other_waiter(CUcontext current, CUstream in)
{
    void *parameters[] = {&argument};
    gs_launch launch = {run_for_ever, .config = {CROWD, 1, 1, 256, 1, 1, 0, in, NULL, 0},
                        (CUfunction)&gpu.functions[OPAQUE], parameters};
    stack[0] = current;
    assert_int_equal(gs_launch_checked(&launch), CUDA_SUCCESS);
    stack[0] = primary;
}

static void a_green_contexts_waiter_holds_up_its_primary_context(void **state)
{
    CUcontext green = (CUcontext)&other;
    gs_context_note_green(green, primary);
    gs_kernel_preload(&gpu.functions[WORK]);
    const struct {
        CUcontext current;
        CUstream in;
    } ways[] = {{green, (CUstream)&gpu.first}, {green, NULL}, {primary, (CUstream)&gpu.first}};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        start_other_waiter(ways[i].current, ways[i].in);
        gs_kernel_preload(&gpu.functions[POLL]);
        assert_false(gs_waiters_have_ended(*state, GS_WAIT_NEVER));
        assert_runs(WORK, 1, 256, &gpu.second, GS_WAY_CHECKED);
        assert_is_compact();
        end_waiter();
        assert_true(gs_waiters_have_ended(*state, GS_WAIT_NEVER));
    }
    start_other_waiter(green, NULL);
    gs_waiters_drop_green_context(green);
    assert_true(gs_waiters_have_ended(*state, GS_WAIT_NEVER));
}

static CUevent event_of_other(void)
{
    CUevent made;
    push((CUcontext)&other);
    create_event(&made, 0);
    gs_event_note_made(made);
    record_at_home(made, (CUstream)&gpu.first);
    depth--;
    return made;
}

static void a_wait_behind_another_contexts_waiter_is_a_waiter(void **state)
{
    gpu.first.queries_to_end = NEVER;
    gpu.first.queued++;
    assert_null(gs_event_begin_stream_wait((CUstream)&gpu.second, event_of_other()));

    push((CUcontext)&other);
    gs_waiter_queue *queue = gs_launch_begin_stream_wait((CUstream)&gpu.first);
    gpu.first.stuck_at = ++gpu.first.queued;
    gs_waiter_end(queue);
    depth--;
    assert_true(gs_waiters_have_ended(*state, GS_WAIT_NEVER));

    queue = gs_event_begin_stream_wait((CUstream)&gpu.second, event_of_other());
    gpu.second.stuck_at = ++gpu.second.queued;
    gs_waiter_end(queue);
    uint64_t start_us = gs_now_us();
    assert_runs(WORK, 1, 32, &gpu.second, GS_WAY_UNCHECKED);
    assert_true(gs_now_us() - start_us < 10000000);
    gpu.second.stuck_at = 0;
    end_waiter();
    assert_runs(WORK, 1, 32, &gpu.second, GS_WAY_CHECKED);
}

static CUstream destroyed_stream;

static CUresult create_in_other(CUstream *made, unsigned flags)
{
    assert_int_equal(flags, CU_STREAM_NON_BLOCKING);
    assert_ptr_equal(stack[depth], &other);
    *made = (CUstream)&gpu.first;
    return CUDA_SUCCESS;
}

static CUresult destroy_stream(CUstream handle)
{
    destroyed_stream = handle;
    return CUDA_SUCCESS;
}

static void a_green_contexts_wait_is_a_waiter_in_its_primary_context(void **state)
{
    CUcontext green = (CUcontext)&other;
    gs_context_note_green(green, primary);
    CUevent shared;
    gpu.second.stuck_at = ++gpu.second.queued;
    create_event(&shared, 0);
    record_event(shared, (CUstream)&gpu.second);
    gs_event_note_shared(shared);
    gs_driver.cuStreamCreate = create_in_other;
    gs_driver.cuStreamDestroy_v2 = destroy_stream;
    gs_green_wait wait = gs_event_begin_green_wait(green, shared);
    gpu.first.stuck_at = ++gpu.first.queued;
    gs_event_end_green_wait(wait);
    assert_ptr_equal(destroyed_stream, &gpu.first);
    assert_false(gs_waiters_have_ended(*state, GS_WAIT_NEVER));
    gpu.second.stuck_at = 0;
    end_waiter();
    assert_true(gs_waiters_have_ended(*state, GS_WAIT_NEVER));
}

static void another_process_may_have_a_waiter(void **state)
{
    gpu.first.stuck_at = ++gpu.first.queued;
    CUevent shared = event_of_other();
    gs_event_note_shared(shared);
    gs_waiter_queue *queue = gs_event_begin_stream_wait((CUstream)&gpu.second, shared);
    gpu.second.stuck_at = ++gpu.second.queued;
    gs_waiter_end(queue);
    assert_false(gs_waiters_have_ended(*state, GS_WAIT_NEVER));
    gpu.second.stuck_at = 0;
    end_waiter();
    assert_null(gs_event_begin_stream_wait((CUstream)&gpu.second, shared));
}

static void a_graph_is_a_waiter_in_each_context_that_it_reaches(void **state)
{
    push((CUcontext)&other);
    gs_context *reached = gs_context_current();
    depth--;
    gs_node nodes[2] = {{.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .work.event = event_of_other()},
                        {.type = CU_GRAPH_NODE_TYPE_KERNEL, .work.kernel.original.ctx = (CUcontext)&other}};
    for (size_t count = 1; count <= 2; count++) {
        gs_node_list list = {.nodes = {nodes, count, count}};
        gs_graph_waiting waiting = {0};
        bool is_changed = true;
        gs_graph_waiting_begin(&waiting, &list, &is_changed, *state, (CUstream)&gpu.second);
        gs_graph_waiting_launch(&waiting, &list, &is_changed, *state, (CUstream)&gpu.second);
        gpu.second.stuck_at = ++gpu.second.queued;
        gs_graph_waiting_end(&waiting, *state, (CUstream)&gpu.second);
        assert_false(gs_waiters_have_ended(*state, GS_WAIT_NEVER));
        assert_int_equal(gs_waiters_have_ended(reached, GS_WAIT_NEVER), count == 1);
        gpu.second.stuck_at = 0;
        end_waiter();
        assert_true(gs_waiters_have_ended(reached, GS_WAIT_NEVER));
    }
}

#define CONTEXTS_TEST(name) cmocka_unit_test_setup_teardown(name, start_with_other, finish_with_other)
#define WAITER_TEST(name) cmocka_unit_test_setup_teardown(name, start, fake_finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WAITER_TEST(a_waiter_and_its_producer_keep_their_size),
        WAITER_TEST(a_kernel_that_cannot_be_read_may_be_a_waiter),
        WAITER_TEST(a_producer_may_be_loaded_by_running_it),
        WAITER_TEST(a_wide_producer_is_prepared_for),
        WAITER_TEST(a_variant_that_was_kept_out_comes_before_the_next_waiter),
        WAITER_TEST(nothing_is_loaded_behind_a_stream_that_waits),
        WAITER_TEST(a_producer_that_was_loaded_unseen_is_not_kept_long),
        WAITER_TEST(a_checkpoint_waits_for_work_but_not_for_captures_or_waiters),
        WAITER_TEST(a_scan_does_not_leave_later_launches_unchecked),
        WAITER_TEST(other_work_behind_a_scan_is_no_waiter),
        WAITER_TEST(a_crowd_lets_an_earlier_large_twin_go_first),
        WAITER_TEST(a_librarys_crowd_does_too_and_leaves_later_twins_alone),
        WAITER_TEST(only_a_graph_with_an_unread_crowd_waits_for_a_large_twin),
        WAITER_TEST(a_crowd_that_cannot_be_read_does_too),
        WAITER_TEST(a_twin_that_cannot_be_small_enough_gives_way),
        WAITER_TEST(the_smallest_twin_gives_way_beside_an_unread_crowd),
        WAITER_TEST(the_smallest_twin_goes_first_every_time),
        WAITER_TEST(only_a_non_blocking_stream_joins_the_legacy_one),
        WAITER_TEST(a_graph_chooses_its_smallest_twins_again_beside_a_crowd),
        WAITER_TEST(a_graphs_branch_may_take_all_registers),
        WAITER_TEST(no_waiter_slips_in_during_a_load),
        WAITER_TEST(the_stack_grows_only_ahead_of_a_waiter),
        WAITER_TEST(the_stack_for_recursion_is_only_borrowed),
        WAITER_TEST(a_graphs_branches_may_wait_for_each_other),
        WAITER_TEST(a_reset_forgets_all_waiters),
        WAITER_TEST(a_reset_forgets_that_a_partial_twin_was_put_off),
        CONTEXTS_TEST(a_green_contexts_waiter_holds_up_its_primary_context),
        CONTEXTS_TEST(a_wait_behind_another_contexts_waiter_is_a_waiter),
        CONTEXTS_TEST(a_green_contexts_wait_is_a_waiter_in_its_primary_context),
        CONTEXTS_TEST(another_process_may_have_a_waiter),
        CONTEXTS_TEST(a_graph_is_a_waiter_in_each_context_that_it_reaches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
