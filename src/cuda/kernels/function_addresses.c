/* A wrong value would make a twin call the wrong function, so each must be certain. There are three sources: the
 * cubin's jump table; a virtual table in the module, which never changes; and any other initialised variable, if it
 * still holds what it does in a fresh copy of the module. */
#include "cuda/kernels/function_addresses.h"

#include <string.h>

#include "binary/jump_table.h"
#include "plan/site.h"

enum { READ_LIMIT_MS = 5000 };

typedef struct {
    const gs_context *context;
    const gs_module *module;
    const gs_plan *plan;
    gs_bounds *bounds;
    CUmodule copy;
    bool has_tried_copy;
} search;

static void take_number(const char *function, uint64_t value, void *context)
{
    const search *at = context;
    for (size_t i = 0; i < at->plan->inputs.count; i++) {
        const gs_plan_input *input = &at->plan->inputs.items[i];
        if (input->is_function && !at->bounds[i].pointer && strcmp(input->variable, function) == 0)
            at->bounds[i].pointer = value;
    }
}

/* Returns 0 if it cannot be read. */
static uint64_t read_holder(const search *at, const gs_module *module, const gs_plan_input *input)
{
    CUdeviceptr address;
    size_t size_bytes;
    uint64_t value = 0;
    if (!input->holder.name || !gs_module_variable(module, input->holder.name, &address, &size_bytes) ||
        input->holder.offset + sizeof value > size_bytes ||
        gs_driver.cuMemcpyDtoHAsync_v2(&value, address + input->holder.offset, sizeof value, at->context->stream) ||
        gs_driver_await_stream(at->context->stream, READ_LIMIT_MS))
        return 0;
    return value;
}

static uint64_t initial_value(search *at, const gs_plan_input *input)
{
    uint64_t value = read_holder(at, at->module, input);
    if (!value || input->holder.is_virtual_table)
        return value;
    if (!at->has_tried_copy && gs_driver.cuModuleLoadData(&at->copy, at->module->image.bytes) != CUDA_SUCCESS)
        at->copy = NULL;
    at->has_tried_copy = true;
    return at->copy && read_holder(at, &(gs_module){.handle = at->copy}, input) == value ? value : 0;
}

static bool settle(search *at, const gs_plan_input *input, uint64_t *value)
{
    if (!*value)
        *value = initial_value(at, input);
    else if (input->holder.is_virtual_table && read_holder(at, at->module, input) != *value)
        return false;
    return *value;
}

static bool calls_through_pointers(const gs_plan *plan)
{
    GS_EACH (const gs_site, site, plan->sites)
        if (site->cause == GS_CAUSE_BAD_CALL)
            return true;
    return false;
}

static bool has_unit_without_ptx(gs_image linked, unsigned capability)
{
    for (const unsigned char *const *unit = linked.units; unit && *unit; unit++) {
        gs_image image;
        gs_ptx_source source;
        gs_problem problem;
        if (!gs_image_measure(*unit, &image, &problem) ||
            gs_image_ptx_for_device(image, capability, &source, &problem) != GS_PTX_FOUND)
            return true;
        gs_ptx_source_release(&source);
    }
    return false;
}

bool gs_find_function_addresses(const gs_context *context, const gs_module *module, const gs_plan *plan,
                                gs_bounds *bounds, gs_skip_reason *skip)
{
    /* The twin would mistake a pointer to one of that unit's functions for a wild pointer. */
    if (calls_through_pointers(plan) && has_unit_without_ptx(module->image, context->device.capability)) {
        skip->advice = "build all its units with -lineinfo, or with a code=compute_XX target";
        return gs_fail(&skip->reason, "it calls through pointers, and is linked with a unit that has no PTX");
    }
    search at = {.context = context, .module = module, .plan = plan, .bounds = bounds};
    bool has_read_table = false;
    bool are_known = true;
    for (size_t i = 0; are_known && i < plan->inputs.count; i++) {
        if (!plan->inputs.items[i].is_function)
            continue;
        if (!has_read_table)
            gs_image_each_function_number(module->image, context->device.capability, take_number, &at);
        has_read_table = true;
        are_known = settle(&at, &plan->inputs.items[i], &bounds[i].pointer);
    }
    if (at.copy)
        gs_driver.cuModuleUnload(at.copy);
    if (are_known)
        return true;
    skip->advice = "build for this GPU's own architecture, without -G or -rdc";
    return gs_fail(&skip->reason, "it uses pointers to functions whose addresses its module does not show");
}
