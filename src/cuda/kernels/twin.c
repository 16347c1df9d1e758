#include "cuda/kernels/twin.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/bounds/crossings.h"
#include "cuda/faults/faults.h"
#include "cuda/faults/process.h"
#include "cuda/kernels/function_addresses.h"
#include "cuda/kernels/jit.h"
#include "cuda/kernels/rewriters.h"
#include "cuda/kernels/shared_variables.h"
#include "cuda/kernels/twin_resources.h"
#include "cuda/kernels/variables.h"
#include "runtime/hot_memory.h"

/* The newest PTX that the driver reads, such as 84 for 8.4. */
static uint32_t drivers_ptx_version(void)
{
    int version = 0;
    gs_driver.cuDriverGetVersion(&version);
    int major = version / 1000;
    int minor = version % 1000 / 10;
    /* CUDA 12.6 brought no new PTX, so later versions of 12 are one behind. */
    return (uint32_t)(10 * (major - 4) + minor - (major == 12 && minor >= 6));
}

void gs_twin_draft_release(gs_twin_draft *draft)
{
    gs_text_release(&draft->code.ptx);
    gs_text_release(&draft->code.cubin);
    gs_plan_release(&draft->plan);
}

bool gs_twin_draft_make(const gs_context *context, gs_function *original, gs_variant variant, gs_twin_draft *draft,
                        gs_skip_reason *skip)
{
    int saved_errno = errno;
    *draft = (gs_twin_draft){.variant = variant};
    bool is_made = gs_rewriters_run(original, context->device.capability, variant, &draft->code, &draft->plan, skip);
    errno = saved_errno;
    return is_made;
}

bool gs_twin_draft_ahead(const gs_context *context, gs_function *original, gs_variant variant, bool may_compile,
                         gs_twin_draft *draft)
{
    gs_skip_reason skip;
    gs_driver_scope scope = gs_driver_scope_enter(context->handle);
    bool is_compiled = gs_twin_draft_make(context, original, variant, draft, &skip) &&
                       (may_compile ? gs_jit_compile : gs_jit_find)(&draft->code, context->device.capability);
    gs_driver_scope_leave(scope);
    if (!is_compiled)
        gs_twin_draft_release(draft);
    return is_compiled;
}

/* The driver would refuse such PTX in every context. */
static bool is_fault_of_ptx(CUresult result)
{
    return result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
           result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND || result == CUDA_ERROR_JIT_COMPILATION_DISABLED;
}

#define BYTES_OF(list) gs_round_up((list).count * sizeof *(list).items, sizeof(uint64_t))
#define MOVE(list, to) ((list).items = move((list).items, (list).count * sizeof *(list).items, to))

static void *move(const void *items, size_t size_bytes, char **to)
{
    void *moved = size_bytes ? memcpy(*to, items, size_bytes) : NULL;
    *to += gs_round_up(size_bytes, sizeof(uint64_t));
    return moved;
}

/* The rewriter has left the lists that each launch reads far apart. */
static void take_plan(gs_loaded_twin *twin, const gs_plan *made)
{
    gs_plan *plan = &twin->plan;
    *plan = *made;
    twin->lists_bytes = BYTES_OF(plan->parameters) + BYTES_OF(plan->inputs) + BYTES_OF(plan->repetition.cases) +
                        BYTES_OF(plan->repetition.spans);
    char *next = twin->lists = gs_hot_alloc(twin->lists_bytes);
    if (!next)
        return;
    MOVE(plan->parameters, &next);
    MOVE(plan->inputs, &next);
    MOVE(plan->repetition.cases, &next);
    MOVE(plan->repetition.spans, &next);
}

static CUresult load_draft(gs_loaded_twin *twin, gs_context *context, const gs_module *original, gs_twin_draft *draft,
                           gs_skip_reason *skip)
{
    CUresult result = gs_share_globals(&draft->code, original, skip)
                          ? gs_jit_load(&draft->code, context->device.capability, &twin->module, skip)
                          : CUDA_ERROR_NOT_FOUND;
    if (result == CUDA_SUCCESS &&
        !gs_constant_bank_load(context, &draft->code, original, twin->module, &twin->constants, skip))
        result = CUDA_ERROR_NOT_FOUND;
    if (result == CUDA_SUCCESS) {
        take_plan(twin, &draft->plan);
        draft->plan = (gs_plan){0};
    }
    gs_twin_draft_release(draft);
    return result;
}

static bool load_module(gs_loaded_twin *twin, gs_context *context, gs_function *original, gs_twin_draft *draft,
                        gs_skip_reason *skip)
{
    draft->variant.is_outline = false;
    gs_variant variant = twin->variant = draft->variant;
    if (!draft->code.ptx.length && !draft->code.cubin.length) {
        gs_twin_draft_release(draft);
        if (!gs_twin_draft_make(context, original, variant, draft, skip))
            return false;
    }
    CUresult result = load_draft(twin, context, original->module, draft, skip);
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
        variant.ptx_version = drivers_ptx_version();
        if (variant.ptx_version && gs_twin_draft_make(context, original, variant, draft, skip))
            result = load_draft(twin, context, original->module, draft, skip);
    }
    if (!is_fault_of_ptx(result) || !gs_rewriters_fall_back(original, context->device.capability, &twin->variant))
        return result == CUDA_SUCCESS;
    /* The user is told of the first refusal. */
    gs_skip_reason later;
    return gs_twin_draft_make(context, original, twin->variant, draft, &later) &&
           load_draft(twin, context, original->module, draft, &later) == CUDA_SUCCESS;
}

static bool read_attribute(uint32_t *value, CUfunction_attribute attribute, CUfunction function)
{
    return gs_driver.cuFuncGetAttribute((int *)value, attribute, function) == CUDA_SUCCESS;
}

bool gs_read_resources(CUfunction function, gs_resources *resources, uint32_t *max_dynamic_shared_bytes)
{
    gs_resources read = {0};
    if (!read_attribute(&read.max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function) ||
        !read_attribute(&read.registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function) ||
        !read_attribute(&read.static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function) ||
        !read_attribute(&read.local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function) ||
        !read_attribute(max_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function))
        return false;
    read.registers = (uint32_t)gs_round_up(read.registers, GS_REGISTER_UNIT);
    *resources = read;
    return true;
}

static bool find_function(gs_loaded_twin *twin, gs_skip_reason *skip)
{
    return (gs_driver.cuModuleGetFunction(&twin->function, twin->module, twin->name) == CUDA_SUCCESS &&
            gs_read_resources(twin->function, &twin->resources, &twin->max_dynamic_shared_bytes)) ||
           gs_fail(&skip->reason, "the driver could not load its checked form");
}

static bool find_variables(gs_loaded_twin *twin, const gs_module *original, gs_skip_reason *skip)
{
    twin->variables = calloc(twin->plan.inputs.count + 1, sizeof *twin->variables);
    if (!twin->variables)
        return gs_fail(&skip->reason, "host memory ran out");
    for (size_t i = 0; i < twin->plan.inputs.count; i++) {
        const gs_plan_input *input = &twin->plan.inputs.items[i];
        CUdeviceptr address;
        size_t size_bytes;
        if (!input->variable || input->is_function)
            continue;
        if (!gs_module_variable(original, input->variable, &address, &size_bytes) &&
            (!input->has_own_copy || !twin->module ||
             gs_driver.cuModuleGetGlobal_v2(&address, &size_bytes, twin->module, input->variable) != CUDA_SUCCESS))
            return gs_fail(&skip->reason, "the driver does not give the address of its variable %s", input->variable);
        twin->variables[i] = (gs_bounds){address, address, input->variable_bytes ? input->variable_bytes : size_bytes};
        gs_note_reachable_variable(&twin->variables[i], original->handle);
    }
    return true;
}

gs_loaded_twin *gs_twin_load(gs_context *context, gs_function *original, gs_twin_draft *draft, gs_skip_reason *skip)
{
    gs_loaded_twin *twin = gs_hot_alloc(sizeof *twin);
    if (!twin) {
        gs_twin_draft_release(draft);
        gs_fail(&skip->reason, "host memory ran out");
        return NULL;
    }
    twin->name = original->name;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    bool is_built =
        load_module(twin, context, original, draft, skip) && find_function(twin, skip) &&
        find_variables(twin, original->module, skip) &&
        gs_find_function_addresses(context, original->module, &twin->plan, twin->variables, skip) &&
        (gs_faults_enrol(context, twin->name, &twin->plan, twin->variables, &twin->has_failed, &twin->header) ||
         gs_fail(&skip->reason, "there was no memory for its reports")) &&
        gs_twin_resources_provide(context, &twin->plan, &twin->header, skip);
    twin->header.constant_bank = twin->constants.original;
    if (is_built && !twin->plan.is_machine_code)
        original->has_ptx_twin = true;
    if (is_built) {
        twin->calls_by_address = gs_calls_by_address(&twin->plan, twin->variables);
        gs_variables_note_all(context, original->module);
        gs_process_watch_faults();
    } else {
        gs_twin_release(twin, context);
    }
    gs_driver_scope_leave(scope);
    return is_built ? twin : NULL;
}

static bool names_functions(const gs_plan *plan)
{
    GS_EACH (const gs_plan_input, input, plan->inputs)
        if (input->is_function)
            return true;
    return false;
}

gs_loaded_twin *gs_twin_outline(gs_context *context, const gs_function *original, gs_twin_draft *draft)
{
    gs_loaded_twin *outline =
        draft->plan.is_machine_code || names_functions(&draft->plan) ? NULL : gs_hot_alloc(sizeof *outline);
    if (!outline)
        return NULL;
    outline->name = original->name;
    take_plan(outline, &draft->plan);
    outline->variant = draft->variant;
    outline->variant.is_outline = false;
    gs_skip_reason unused;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    if (find_variables(outline, original->module, &unused)) {
        draft->plan = (gs_plan){0};
        gs_variables_note_all(context, original->module);
        gs_process_watch_faults();
    } else {
        outline->plan = (gs_plan){0};
        gs_twin_release(outline, context);
        outline = NULL;
    }
    gs_driver_scope_leave(scope);
    return outline;
}

void gs_twin_release(gs_loaded_twin *twin, gs_context *context)
{
    if (context && twin->module) {
        gs_driver_scope scope = gs_driver_scope_enter(context->handle);
        gs_driver.cuModuleUnload(twin->module);
        gs_driver_scope_leave(scope);
    }
    if (twin->header.twin_id)
        gs_faults_withdraw(context, &twin->header);
    gs_clean_launches_release(&twin->clean_launches, context);
    gs_plan_release(&twin->plan);
    free(twin->variables);
    gs_hot_free(twin->lists, twin->lists_bytes);
    gs_hot_free(twin, sizeof *twin);
}
