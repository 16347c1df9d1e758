/* From a loaded module to a launched twin and a reported fault, with the real rewriter and a fake GPU. */
#include "fake.h"

#include <stdlib.h>
#include <string.h>

#include "cuda/faults/faults.h"
#include "cuda/kernels/kernel_table.h"
#include "cuda/launch/launch.h"
#include "cuda/teardown.h"

enum { SHARED_LIMIT = 48 << 10, DEVICE_SHARED_LIMIT = 100 << 10, MAX_FUNCTIONS = 32 };
/* Older headers lack these. */
enum { SHARED_MEMORY_MODE = 17, LAUNCH_SHARED_MEMORY_MODE = 18, ALLOW_NON_PORTABLE = 2, ATTRIBUTES = 32 };

static const char ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                          ".extern .shared .align 4 .b8 tile[];\n"
                          ".visible .entry copy(.param .u32 i, .param .u64 a, .param .u64 b, .param .u64 c) {\n"
                          ".reg .b32 %i, %s, %t; .reg .b64 %p<6>, %o;\n"
                          "ld.param.u32 %i, [i]; mul.wide.u32 %o, %i, 4;\n"
                          "ld.param.u64 %p0, [a]; add.s64 %p1, %p0, %o; st.global.u32 [%p1], %i;\n"
                          "ld.param.u64 %p2, [b]; add.s64 %p3, %p2, %o; st.global.u32 [%p3], %i;\n"
                          "ld.param.u64 %p4, [c]; add.s64 %p5, %p4, %o; st.global.u32 [%p5], %i;\n"
                          "mov.u32 %t, tile; mad.lo.u32 %s, %i, 4, %t; st.shared.u32 [%s], %i;\n"
                          "ret; }\n";

/* A module and its one function. The first is the original. */
typedef struct {
    int registers;
    int attributes[ATTRIBUTES];
} function;

static struct {
    function functions[MAX_FUNCTIONS];
    unsigned loads, unloads;
    CUresult next_load_result;
    bool refuses_twins, is_capturing;
    const function *ran;
    gs_launch_header header;
    gs_bounds bounds[3];
    uint32_t shared_bytes;
} gpu;

static char module_handle;
static struct {
    uint32_t index;
    uint64_t pointers[3];
} arguments;

static function make_function(int registers)
{
    int threads = 65536 / registers / 128 * 128;
    return (function){registers,
                      {[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = threads < 1024 ? threads : 1024,
                       [CU_FUNC_ATTRIBUTE_NUM_REGS] = registers,
                       [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = SHARED_LIMIT}};
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the driver's type */
static CUresult load(CUmodule *module, const void *text, unsigned count, CUjit_option *names, void **values)
{
    assert_true(count && names && values);
    CUresult result = gpu.next_load_result;
    gpu.next_load_result = CUDA_SUCCESS;
    if (result == CUDA_SUCCESS) {
        const char *cap = strstr(text, ".maxnreg");
        gpu.functions[++gpu.loads] = make_function(cap ? (int)strtol(cap + strlen(".maxnreg"), NULL, 10) : 80);
        *module = (CUmodule)&gpu.functions[gpu.loads];
    }
    return result;
}

static CUresult unload(CUmodule module)
{
    gpu.unloads += module != NULL;
    return CUDA_SUCCESS;
}

static CUresult get_function(CUfunction *found, CUmodule module, const char *name)
{
    assert_string_equal(name, "copy");
    *found = (CUfunction)module;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, CUfunction handle)
{
    *value = ((function *)handle)->attributes[attribute];
    return CUDA_SUCCESS;
}

static CUresult set_attribute(CUfunction handle, CUfunction_attribute attribute, int value)
{
    ((function *)handle)->attributes[attribute] = value;
    return CUDA_SUCCESS;
}

static CUresult get_occupancy(int *blocks, CUfunction handle, int threads, size_t shared_bytes)
{
    (void)shared_bytes;
    *blocks = 65536 / ((function *)handle)->registers / threads;
    return CUDA_SUCCESS;
}

static CUresult get_version(int *version)
{
    *version = 11080;
    return CUDA_SUCCESS;
}

static CUresult get_capture_status(CUstream stream, CUstreamCaptureStatus *status)
{
    (void)stream;
    *status = gpu.is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

static CUresult run(const gs_launch *launch)
{
    const function *launched = (const function *)launch->function;
    bool is_twin = launched != gpu.functions;
    int shared_limit = launched->attributes[SHARED_MEMORY_MODE] || launch->config.numAttrs
                           ? DEVICE_SHARED_LIMIT
                           : launched->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
    if ((int)launch->config.blockDimX > launched->attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] ||
        (int)launch->config.sharedMemBytes > shared_limit)
        return CUDA_ERROR_INVALID_VALUE;
    if (is_twin && gpu.refuses_twins)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    gpu.ran = launched;
    gpu.shared_bytes = launch->config.sharedMemBytes;
    if (is_twin) {
        assert_int_equal(*(uint64_t *)launch->parameters[3], arguments.pointers[2]);
        memcpy(&gpu.header, launch->parameters[4], sizeof gpu.header);
        memcpy(gpu.bounds, (char *)launch->parameters[4] + sizeof gpu.header, sizeof gpu.bounds);
    }
    return CUDA_SUCCESS;
}

static gs_launch launch_of(unsigned blocks, unsigned threads, unsigned shared_bytes)
{
    static void *list[] = {&arguments.index, &arguments.pointers[0], &arguments.pointers[1], &arguments.pointers[2]};
    return (gs_launch){run, .config = {blocks, 1, 1, threads, 1, 1, shared_bytes, NULL, NULL, 0},
                       (CUfunction)gpu.functions, list};
}

static void assert_runs(gs_launch launch, gs_way way)
{
    unsigned before = fake.launches[way];
    assert_int_equal(gs_launch_checked(&launch), CUDA_SUCCESS);
    assert_int_equal(gpu.ran != gpu.functions, way == GS_WAY_CHECKED);
    assert_int_equal(fake.launches[way], before + 1);
}

static void load_original(const char *text)
{
    char *buffer = strdup(text);
    gs_modules_add_image(&module_handle, false, buffer, (gs_jit_options){0});
    free(buffer);
    gs_modules_add_function(gpu.functions, &module_handle, "copy");
}

static void set_originals(int attribute, int value)
{
    bool is_kernel;
    gs_function *original = gs_modules_find_function(gpu.functions, &is_kernel);
    gpu.functions[0].attributes[attribute] = value;
    original->set_attributes |= UINT64_C(1) << attribute;
    original->settings_version++;
}

static int start(void **state)
{
    fake_start(state);
    memset(&gpu, 0, sizeof gpu);
    gpu.functions[0] = make_function(32);
    gs_driver.cuModuleLoadDataEx = load;
    gs_driver.cuModuleUnload = unload;
    gs_driver.cuModuleGetFunction = get_function;
    gs_driver.cuFuncGetAttribute = get_attribute;
    gs_driver.cuFuncSetAttribute = set_attribute;
    gs_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor = get_occupancy;
    gs_driver.cuDriverGetVersion = get_version;
    gs_driver.cuStreamIsCapturing = get_capture_status;
    ((gs_context *)*state)->device = (gs_device){.capability = 90,
                                                 .multiprocessors = 4,
                                                 .registers_per_multiprocessor = 65536,
                                                 .registers_per_block = 65536,
                                                 .max_shared_bytes = DEVICE_SHARED_LIMIT,
                                                 .can_tag = true};
    load_original(ptx);
    for (size_t i = 0; i < 3; i++)
        arguments.pointers[i] = allocate(100 + i);
    return 0;
}

static void a_twin_is_built_once_and_gets_its_bounds(void **state)
{
    (void)state;
    gs_kernel_preload(gpu.functions);
    assert_int_equal(gpu.loads, 0);
    assert_runs(launch_of(1, 32, 0), GS_WAY_CHECKED);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(gpu.bounds[i].base, arguments.pointers[i]);
        assert_int_equal(gpu.bounds[i].size_bytes, 100 + i);
    }
    size_t size = sizeof arguments;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, NULL};
    gs_launch packed = launch_of(1, 32, 0);
    packed.parameters = NULL;
    packed.extra = extra;
    assert_runs(packed, GS_WAY_CHECKED);
    size -= 4;
    assert_runs(packed, GS_WAY_UNCHECKED);
    assert_int_equal(gpu.loads, 1);
    gs_teardown_module(&module_handle);
    assert_int_equal(gpu.unloads, 1);
    assert_runs(launch_of(1, 32, 0), GS_WAY_UNCHECKED);
}

static void the_originals_limits_decide(void **state)
{
    (void)state;
    assert_runs(launch_of(1, 32, SHARED_LIMIT), GS_WAY_CHECKED);
    assert_true(gpu.shared_bytes > SHARED_LIMIT);
    gs_launch too_much = launch_of(1, 32, SHARED_LIMIT + 1);
    assert_int_equal(gs_launch_checked(&too_much), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(fake.launches[GS_WAY_UNCHECKED] + fake.gaps, 0);

    set_originals(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, DEVICE_SHARED_LIMIT);
    set_originals(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 75);
    assert_runs(launch_of(1, 1024, DEVICE_SHARED_LIMIT), GS_WAY_CHECKED);
    assert_int_equal(gpu.shared_bytes, DEVICE_SHARED_LIMIT);
    assert_int_equal(gpu.ran->registers, 64);
    assert_int_equal(gpu.ran->attributes[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT], 75);
}

static void a_shared_memory_mode_overrides_the_limit(void **state)
{
    (void)state;
    CUlaunchAttribute mode = {.id = (CUlaunchAttributeID)LAUNCH_SHARED_MEMORY_MODE};
    memcpy(&mode.value, &(int){ALLOW_NON_PORTABLE}, sizeof(int));
    gs_launch launch = launch_of(1, 32, DEVICE_SHARED_LIMIT);
    launch.config.attrs = &mode;
    launch.config.numAttrs = 1;
    assert_runs(launch, GS_WAY_CHECKED);

    set_originals(SHARED_MEMORY_MODE, ALLOW_NON_PORTABLE);
    assert_runs(launch_of(1, 32, SHARED_LIMIT + 4), GS_WAY_CHECKED);
    assert_int_equal(gpu.ran->attributes[SHARED_MEMORY_MODE], ALLOW_NON_PORTABLE);
    launch = launch_of(1, 32, DEVICE_SHARED_LIMIT + 4);
    assert_int_equal(gs_launch_checked(&launch), CUDA_ERROR_INVALID_VALUE);
}

static void a_cooperative_grid_stays_resident(void **state)
{
    (void)state;
    gs_launch launch = launch_of(4 * 8, 256, 0);
    launch.is_cooperative = true;
    assert_runs(launch, GS_WAY_CHECKED);
    assert_int_equal(gpu.ran->registers, 32);
    launch.config.gridDimX++;
    assert_runs(launch, GS_WAY_UNCHECKED);
}

static void biased_arguments_cost_only_a_few_variants(void **state)
{
    (void)state;
    uint64_t bases[3];
    memcpy(bases, arguments.pointers, sizeof bases);
    for (unsigned round = 0; round < 16; round++) {
        for (size_t i = 0; i < 3; i++)
            arguments.pointers[i] = bases[i] - 4 * (uint64_t)(round >> i & 1);
        assert_runs(launch_of(1, 32, 0), GS_WAY_CHECKED);
        assert_int_equal(gpu.header.table != 0, round % 8 != 0);
    }
    assert_int_equal(gpu.loads, 1 + 4 + 1);
}

static void any_failure_runs_the_original_with_one_gap(void **state)
{
    (void)state;
    gpu.refuses_twins = true;
    assert_runs(launch_of(1, 32, 0), GS_WAY_UNCHECKED);
    assert_runs(launch_of(1, 32, 0), GS_WAY_UNCHECKED);
    assert_int_equal(fake.gaps, 1);

    gpu.refuses_twins = false;
    gs_teardown_module(&module_handle);
    load_original(ptx);
    gpu.next_load_result = CUDA_ERROR_INVALID_PTX;
    assert_runs(launch_of(1, 32, 0), GS_WAY_UNCHECKED);
    assert_runs(launch_of(1, 32, 0), GS_WAY_UNCHECKED);
    assert_int_equal(fake.gaps, 2);

    gs_teardown_module(&module_handle);
    load_original(".version 8.0\n.target sm_90\n.entry copy( {");
    assert_runs(launch_of(1, 32, 0), GS_WAY_UNCHECKED);
    assert_int_equal(fake.gaps, 3);
}

static void an_old_driver_gets_an_older_ptx_version(void **state)
{
    (void)state;
    gpu.next_load_result = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    assert_runs(launch_of(1, 32, 0), GS_WAY_CHECKED);
}

static void a_capture_records_the_original(void **state)
{
    (void)state;
    gpu.is_capturing = true;
    gs_captures_may_exist = true;
    gs_launch launch = launch_of(1, 32, 0);
    assert_int_equal(gs_launch_checked(&launch), CUDA_SUCCESS);
    assert_ptr_equal(gpu.ran, gpu.functions);
    assert_int_equal(gpu.loads + fake.launches[GS_WAY_UNCHECKED], 0);
}

static uint32_t site_of_argument(gs_context *context, uint32_t argument)
{
    bool is_kernel;
    gs_skip_reason skip;
    gs_function *original = gs_modules_find_function(gpu.functions, &is_kernel);
    gs_kernel *kernel = gs_kernel_lock(context, original, gpu.functions, is_kernel);
    const gs_plan *plan = &gs_kernel_twin(kernel, (gs_variant){0}, &skip)->plan;
    gs_kernel_unlock(kernel);
    gs_fault_record record = {0};
    for (gs_fault fault; gs_plan_explain(plan, &record, &fault) && fault.argument != argument;)
        record.site++;
    return record.site;
}

/* Does what abi.h says that failing threads do. */
static void fail_at(uint32_t site, uint32_t threads)
{
    gs_hit_counter *hits = (gs_hit_counter *)(uintptr_t)gpu.header.hits + site;
    uint32_t *head = (uint32_t *)(uintptr_t)gpu.header.mailbox_head;
    gs_fault_record *records = (gs_fault_record *)(uintptr_t)gpu.header.mailbox;
    if (hits->recent == 0) {
        records[*head % GS_MAILBOX_RECORDS] = (gs_fault_record){.sequence = *head + 1,
                                                                .twin_id = gpu.header.twin_id,
                                                                .launch_tag = gpu.header.launch_tag,
                                                                .site = site,
                                                                .counter = site,
                                                                .thread = {25, 0, 0},
                                                                .bounds = gpu.bounds[0]};
        ++*head;
    }
    hits->recent += threads;
    hits->total += threads;
}

static uint32_t failing_site;
static __typeof__(cuMemcpyHtoDAsync_v2) *quiet_upload;

static CUresult upload_amid_failures(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    fail_at(failing_site, 20);
    CUresult result = quiet_upload(to, from, size, stream);
    fail_at(failing_site, 300);
    return result;
}

static void failures_during_a_wait_are_all_counted(void **state)
{
    failing_site = site_of_argument(*state, 2);
    assert_runs(launch_of(1, 32, 0), GS_WAY_CHECKED);
    fail_at(failing_site, 2);
    gs_faults_drain();
    assert_reported(GS_OUT_OF_BOUNDS);
    quiet_upload = gs_driver.cuMemcpyHtoDAsync_v2;
    gs_driver.cuMemcpyHtoDAsync_v2 = upload_amid_failures;
    gs_faults_settle();
    gs_driver.cuMemcpyHtoDAsync_v2 = quiet_upload;
    assert_reported(GS_OUT_OF_BOUNDS);
    assert_int_equal(fake.last_error.count, 2 + 20 - 1);
    gs_faults_drain();
    assert_reported(GS_OUT_OF_BOUNDS);
    gs_faults_settle();
    assert_reported(GS_OUT_OF_BOUNDS);
    assert_int_equal(fake.last_error.count, 300 - 1);
}

static void a_fault_is_sent_at_once_and_counted_later(void **state)
{
    uint32_t site = site_of_argument(*state, 2);
    assert_runs(launch_of(1, 32, 0), GS_WAY_CHECKED);
    for (unsigned round = 0; round < GS_MAILBOX_RECORDS + 2; round++) {
        fail_at(site, 7);
        gs_faults_drain();
        assert_reported(GS_OUT_OF_BOUNDS);
        assert_int_equal(fake.last_error.count, 1);
        fail_at(site, 3);
        gs_faults_after_wait("wait", CUDA_SUCCESS);
        assert_reported(GS_OUT_OF_BOUNDS);
        assert_int_equal(fake.last_error.count, 9);
    }
    assert_int_equal(fake.last_error.thread[0], 25);
    assert_int_equal(fake.last_error.object.size_bytes, 100);
    assert_int_equal(fake.last_error.object.argument, 2);
    assert_true(fake.last_error.stack.count > 0);

    release(arguments.pointers[0]);
    assert_runs(launch_of(1, 32, 0), GS_WAY_CHECKED);
    fail_at(site, 1);
    gs_teardown_module(&module_handle);
    assert_reported(GS_USE_AFTER_FREE);
}

static void an_unfinished_record_hides_no_later_one(void **state)
{
    uint32_t site = site_of_argument(*state, 2);
    assert_runs(launch_of(1, 32, 0), GS_WAY_CHECKED);
    ++*(uint32_t *)(uintptr_t)gpu.header.mailbox_head;
    fail_at(site, 1);
    gs_faults_after_wait("wait", CUDA_ERROR_ILLEGAL_INSTRUCTION);
    assert_reported(GS_OUT_OF_BOUNDS);
    gs_faults_after_wait("wait", CUDA_ERROR_ILLEGAL_ADDRESS);
    assert_reported(GS_WILD_ACCESS);
}

#define LAUNCH_TEST(name) cmocka_unit_test_setup_teardown(name, start, fake_finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        LAUNCH_TEST(a_twin_is_built_once_and_gets_its_bounds),
        LAUNCH_TEST(the_originals_limits_decide),
        LAUNCH_TEST(a_cooperative_grid_stays_resident),
        LAUNCH_TEST(biased_arguments_cost_only_a_few_variants),
        LAUNCH_TEST(any_failure_runs_the_original_with_one_gap),
        LAUNCH_TEST(an_old_driver_gets_an_older_ptx_version),
        LAUNCH_TEST(a_capture_records_the_original),
        LAUNCH_TEST(an_unfinished_record_hides_no_later_one),
        LAUNCH_TEST(a_shared_memory_mode_overrides_the_limit),
        LAUNCH_TEST(a_fault_is_sent_at_once_and_counted_later),
        LAUNCH_TEST(failures_during_a_wait_are_all_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
