#include "cuda/launch/launch_inputs.h"

#include <string.h>

#include "cuda/bounds/arguments.h"
#include "cuda/bounds/crossings.h"
#include "cuda/objects/notify.h"
#include "cuda/objects/objects.h"
#include "plan/launch_key.h"
#include "runtime/host.h"

enum { MAX_EXTRA_ENTRIES = 16, WORDS_AT_ONCE = 32 };

static bool unpack_buffer(void *const *extra, const gs_plan *plan, void **parameters)
{
    char *buffer = NULL;
    const size_t *size_bytes = NULL;
    for (size_t i = 0; extra[i] != CU_LAUNCH_PARAM_END; i += 2) {
        if (extra[i] == CU_LAUNCH_PARAM_BUFFER_POINTER && i < MAX_EXTRA_ENTRIES)
            buffer = extra[i + 1];
        else if (extra[i] == CU_LAUNCH_PARAM_BUFFER_SIZE && i < MAX_EXTRA_ENTRIES)
            size_bytes = extra[i + 1];
        else
            return false;
    }
    if (!buffer || !size_bytes)
        return false;
    size_t end = 0;
    for (size_t i = 0; i < plan->parameters.count; i++) {
        parameters[i] = buffer + plan->parameters.items[i].offset;
        end = (size_t)plan->parameters.items[i].offset + plan->parameters.items[i].size_bytes;
    }
    /* A buffer that is a struct has padding at its end. */
    return *size_bytes >= end && *size_bytes <= gs_round_up(end, sizeof(uint64_t));
}

bool gs_list_parameters(const gs_launch *launch, const gs_plan *plan, void **parameters)
{
    if (launch->extra)
        return !launch->parameters && (!plan->parameters.count || unpack_buffer(launch->extra, plan, parameters));
    for (size_t i = 0; i < plan->parameters.count; i++) {
        if (!launch->parameters || !launch->parameters[i])
            return false;
        parameters[i] = launch->parameters[i];
    }
    return true;
}

static void note_unseen_memory(gs_kernel *kernel)
{
    gs_send_gap_once(&kernel->unseen_memory_is_noted,
                     (gs_gap_event){.subject = kernel->function->name,
                                    .reason = "an argument points to memory whose size is not known",
                                    .way = GS_WAY_CHECKED});
}

/* Returns whether the twin must check its accesses by their addresses. */
static bool resolve_argument(gs_kernel *kernel, const gs_plan_input *input, gs_bounds *bounds)
{
    bool has_pageable_access = kernel->context->device.has_pageable_access;
    gs_argument_verdict verdict = gs_argument_find_allocation(bounds, has_pageable_access);
    gs_apply_bias(bounds, has_pageable_access);
    if (verdict == GS_ARGUMENT_UNSEEN_MEMORY)
        note_unseen_memory(kernel);
    if (verdict == GS_ARGUMENT_UNSEEN_MEMORY ||
        (has_pageable_access && gs_bounds_are_unknown(bounds) && gs_host_was_readable(bounds->pointer)))
        gs_objects_admit_unseen();
    return verdict == GS_ARGUMENT_BY_ADDRESS || (input->may_be_offset && gs_bounds_are_unknown(bounds));
}

static void read_words(const gs_plan_input *first, size_t count, void *const *parameters, gs_bounds *bounds)
{
    const char *bytes = (const char *)parameters[first->parameter] + first->offset_in_parameter;
    for (size_t i = 0; i < count; i++)
        memcpy(&bounds[i].pointer, bytes + i * sizeof(uint64_t), sizeof(uint64_t));
}

/* How many of a table's words follow each other in one parameter, from this one on. A table has hundreds, and their
 * inputs are seldom in the cache. */
static size_t run_length(const gs_plan *plan, size_t index)
{
    const gs_plan_input *first = &plan->inputs.items[index];
    size_t count =
        (plan->parameters.items[first->parameter].size_bytes - first->offset_in_parameter) / sizeof(uint64_t);
    count = count < plan->inputs.count - index ? count : plan->inputs.count - index;
    const gs_plan_input *last = first + count - 1;
    bool is_run = count > 1 && last->parameter == first->parameter &&
                  last->offset_in_parameter == first->offset_in_parameter + (count - 1) * sizeof(uint64_t);
    return is_run ? count : 1;
}

static size_t first_in_table(const gs_plan *plan)
{
    size_t index = 0;
    while (index < plan->inputs.count && !plan->inputs.items[index].is_in_table)
        index++;
    return index;
}

static bool subtracts_pointer(const gs_plan *plan, void *const *parameters)
{
    GS_EACH (const gs_plan_input, subtrahend, plan->subtrahends) {
        gs_bounds word;
        gs_object object;
        read_words(subtrahend, 1, parameters, &word);
        if (gs_objects_may_hold(word.pointer) && gs_objects_at_or_below(word.pointer, &object) &&
            word.pointer - object.base <= object.size_bytes)
            return true;
    }
    return false;
}

uint64_t gs_resolve_arguments(gs_kernel *kernel, const gs_plan *plan, void *const *parameters, gs_bounds *bounds)
{
    const gs_plan_input *inputs = plan->inputs.items;
    size_t count = first_in_table(plan);
    for (size_t i = 0; i < count; i++) {
        bounds[i].pointer = 0;
        if (!inputs[i].variable)
            read_words(&inputs[i], 1, parameters, &bounds[i]);
    }
    gs_arguments_find_blocks(bounds, count, kernel->context->device.has_pageable_access);
    /* Hardly any kernel has an input for the last bit. */
    uint64_t by_address = (uint64_t)subtracts_pointer(plan, parameters) << 63;
    for (size_t i = 0; i < count; i++) {
        if (inputs[i].variable)
            continue;
        if (resolve_argument(kernel, &inputs[i], &bounds[i]))
            by_address |= UINT64_C(1) << (i < 63 ? i : 63);
        if (plan->polls)
            gs_argument_allow_growth(&bounds[i]);
    }
    return by_address;
}

static void resolve_words(const gs_kernel *kernel, const gs_plan *plan, gs_bounds *words, size_t count)
{
    gs_arguments_find_blocks(words, count, kernel->context->device.has_pageable_access);
    gs_table_words_find_allocations(words, count, kernel->context->device.has_pageable_access);
    for (size_t i = 0; plan->polls && i < count; i++)
        gs_argument_allow_growth(&words[i]);
}

void gs_resolve_tables(const gs_kernel *kernel, const gs_plan *plan, void *const *parameters, gs_bounds *bounds)
{
    size_t first = first_in_table(plan);
    for (size_t i = first, run; i < plan->inputs.count; i += run) {
        run = run_length(plan, i);
        read_words(&plan->inputs.items[i], run, parameters, &bounds[i]);
    }
    if (first < plan->inputs.count)
        resolve_words(kernel, plan, bounds + first, plan->inputs.count - first);
}

/* Words are resolved in batches, so that their cache misses overlap. */
typedef struct {
    const gs_kernel *kernel;
    const gs_plan *plan;
    void *const *parameters;
    gs_bounds *bounds;
    size_t count;
    size_t inputs[WORDS_AT_ONCE];
} word_batch;

static void resolve_batch(word_batch *batch)
{
    gs_bounds words[WORDS_AT_ONCE];
    for (size_t i = 0; i < batch->count; i++)
        read_words(&batch->plan->inputs.items[batch->inputs[i]], 1, batch->parameters, &words[i]);
    resolve_words(batch->kernel, batch->plan, words, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        batch->bounds[batch->inputs[i]] = words[i];
    batch->count = 0;
}

static void add_to_batch(void *state, size_t input)
{
    word_batch *batch = state;
    if (batch->count == WORDS_AT_ONCE)
        resolve_batch(batch);
    batch->inputs[batch->count++] = input;
}

void gs_resolve_read_words(const gs_kernel *kernel, const gs_plan *plan, const CUlaunchConfig *config,
                           void *const *parameters, gs_bounds *bounds)
{
    word_batch batch = {kernel, plan, parameters, bounds, .count = 0};
    gs_visit_read_table_inputs(plan, (uint32_t[]){config->gridDimX, config->gridDimY, config->gridDimZ}, parameters,
                               add_to_batch, &batch);
    resolve_batch(&batch);
}
