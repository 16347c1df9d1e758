#include <string.h>

#include "plan/site.h"

enum { SHARED_SINK_ALIGNMENT = 16 };

static int64_t divide_down(int64_t dividend, int64_t divisor)
{
    if (!(divisor & (divisor - 1)))
        return dividend >> __builtin_ctzll((uint64_t)divisor);
    return dividend / divisor - (dividend % divisor < 0);
}

gs_index_range gs_valid_indices(const gs_extent *extent, const gs_indexing *indexing, int64_t pointer_offset,
                                uint64_t size_bytes)
{
    const gs_index_range empty = {GS_NO_EVIDENCE, 0};
    const int64_t far = 2 * (int64_t)GS_ADDRESS_LIMIT;
    if (!size_bytes || size_bytes > GS_ADDRESS_LIMIT || pointer_offset < -far || pointer_offset > far)
        return empty;
    int64_t at_zero = pointer_offset + indexing->bias + extent->low;
    int64_t first = -divide_down(at_zero, indexing->scale);
    int64_t last = divide_down((int64_t)size_bytes - extent->span_bytes - at_zero, indexing->scale);
    int64_t least = indexing->is_signed ? INT32_MIN : 0;
    if (first < least)
        first = least;
    if (last > least + UINT32_MAX)
        last = least + UINT32_MAX;
    return first <= last ? (gs_index_range){(uint32_t)first, (uint32_t)(last - first)} : empty;
}

static bool is_misaligned(uint64_t address, uint32_t width_bytes)
{
    return address & (width_bytes - 1);
}

static bool starts_misaligned(const gs_limit *limit, const gs_bounds *bounds)
{
    return is_misaligned(bounds->pointer + (uint64_t)limit->extent.first_offset, limit->extent.width_bytes);
}

/* It is that of the middle of what follows the pointer. */
static int64_t usual_upper_half(const gs_bounds *bounds)
{
    uint64_t passed = bounds->pointer - bounds->base < bounds->size_bytes ? bounds->pointer - bounds->base : 0;
    uint64_t left = bounds->size_bytes - passed;
    return (int64_t)((bounds->base + passed + (left < UINT32_MAX ? left : UINT32_MAX) / 2) >> 32);
}

gs_word_range gs_valid_words(const gs_extent *extent, const gs_bounds *bounds)
{
    int64_t lowest = (int64_t)(bounds->base - ((uint64_t)usual_upper_half(bounds) << 32)) - extent->low;
    int64_t highest = lowest + (int64_t)bounds->size_bytes - extent->span_bytes;
    unsigned shift = (unsigned)__builtin_ctz(extent->width_bytes);
    int64_t first = ((lowest > 0 ? lowest : 0) + extent->width_bytes - 1) >> shift;
    int64_t end = highest < 0 ? 0 : ((highest < UINT32_MAX ? highest : UINT32_MAX - 1) >> shift) + 1;
    return (gs_word_range){(uint32_t)-first, end > first ? (uint32_t)(end - first) : 0};
}

static void write_limit(const gs_limit *limit, const gs_bounds *bounds, unsigned char *out)
{
    if (limit->kind == GS_LIMIT_LOWER_HALF) {
        gs_word_range range = gs_valid_words(&limit->extent, bounds);
        memcpy(out, &range, sizeof range);
        return;
    }
    if (limit->kind != GS_LIMIT_RANGE) {
        int64_t last = (int64_t)bounds->size_bytes - limit->extent.low;
        int64_t value = limit->kind == GS_LIMIT_UPPER_HALF ? usual_upper_half(bounds)
                        : last < 0                         ? 0
                                                           : (last + 1) << GS_SHARED_LIMIT_SHIFT;
        memcpy(out, &value, sizeof value);
        return;
    }
    uint64_t size = starts_misaligned(limit, bounds) ? 0 : bounds->size_bytes;
    if (limit->indexing.scale) {
        int64_t pointer_offset = (int64_t)(bounds->pointer - bounds->base);
        gs_index_range range = gs_valid_indices(&limit->extent, &limit->indexing, pointer_offset, size);
        memcpy(out, &range, sizeof range);
        return;
    }
    int64_t count = (int64_t)size - limit->extent.span_bytes + 1;
    if (!size || count < 0)
        count = 0;
    memcpy(out, &count, sizeof count);
}

uint32_t gs_plan_fill_block(const gs_plan *plan, const gs_launch_header *header, const gs_bounds *inputs, void *block)
{
    unsigned char *bytes = block;
    gs_launch_header filled = *header;
    filled.shared_sink_offset = (header->dynamic_shared_bytes + SHARED_SINK_ALIGNMENT - 1) & -SHARED_SINK_ALIGNMENT;
    memcpy(bytes, &filled, sizeof filled);
    if (plan->inputs.count)
        memcpy(bytes + gs_input_offset(0), inputs, plan->inputs.count * sizeof *inputs);
    const gs_bounds shared = {.size_bytes = header->dynamic_shared_bytes};
    for (size_t i = 0; i < plan->limits.count; i++) {
        const gs_limit *limit = &plan->limits.items[i];
        write_limit(limit, limit->input == GS_NONE ? &shared : &inputs[limit->input], bytes + gs_limit_offset(plan, i));
    }
    return plan->shared_sink_bytes ? filled.shared_sink_offset + plan->shared_sink_bytes : header->dynamic_shared_bytes;
}

static bool keeps(const gs_site *site, gs_kept_word word)
{
    return site->kept_words >> word & 1;
}

static void take_base(const gs_fault_record *record, gs_fault *fault)
{
    if (record->flags & (GS_BASE_IS_SHARED | GS_BASE_IS_LOCAL)) {
        fault->space = record->flags & GS_BASE_IS_SHARED ? GS_SPACE_SHARED : GS_SPACE_LOCAL;
        return;
    }
    fault->bounds.pointer = fault->bounds.base = record->bounds.base;
    if (record->flags & GS_BASE_IS_HEAP) {
        fault->space = GS_SPACE_HEAP;
        fault->allocating_call = record->heap_calls & GS_MAX_HEAP_CALLS;
        fault->freeing_call = record->heap_calls / (GS_MAX_HEAP_CALLS + 1);
    }
}

static void take_size(int64_t size, gs_fault *fault)
{
    fault->has_ended = size < 0;
    fault->bounds.size_bytes = (uint64_t)(size < 0 ? ~size : size);
}

static void explain_call_failure(const gs_fault_record *record, gs_fault *fault)
{
    fault->space = GS_SPACE_GLOBAL;
    take_base(record, fault);
    take_size((int64_t)record->bounds.size_bytes, fault);
    fault->has_offset = fault->has_bounds = true;
    fault->offset = (int64_t)record->evidence;
}

/* Returns whether the object's size is known. */
static bool find_bounds(const gs_plan *plan, const gs_site *site, const gs_fault_record *record, gs_fault *fault)
{
    fault->has_bounds = true;
    bool names_input = (plan->is_machine_code ? !plan->is_stand_in : site->names_input) && record->input &&
                       record->input <= plan->inputs.count;
    if (names_input || site->input != GS_NONE) {
        const gs_plan_input *input = &plan->inputs.items[names_input ? record->input - 1 : (uint32_t)site->input];
        fault->bounds = record->bounds;
        fault->variable = names_input ? input->variable : site->variable;
        fault->argument = fault->variable ? 0 : input->parameter + 1;
        return true;
    }
    if (site->form == GS_FORM_INDEX || site->form == GS_FORM_OFFSET) {
        fault->bounds.size_bytes = site->is_dynamic_shared ? record->dynamic_shared_bytes : site->object_bytes;
        return true;
    }
    if (site->form == GS_FORM_WINDOW || !(record->flags & GS_HAS_EVIDENCE)) {
        fault->has_bounds = false;
        return false;
    }
    if (keeps(site, GS_KEEP_BASE_LOW))
        take_base(record, fault);
    if (keeps(site, GS_KEEP_SIZE_LOW))
        take_size(keeps(site, GS_KEEP_SIZE_HIGH) ? (int64_t)record->bounds.size_bytes
                                                 : (int32_t)record->bounds.size_bytes,
                  fault);
    return keeps(site, GS_KEEP_SIZE_LOW);
}

/* The offset from the object's base of the lowest byte that the failed check covered. */
static uint64_t lowest_offset(const gs_site *site, const gs_fault_record *record, const gs_bounds *bounds)
{
    uint64_t sign_extended = (uint64_t)(int32_t)record->evidence;
    if (site->form != GS_FORM_INDEX)
        return keeps(site, GS_KEEP_EVIDENCE_HIGH) ? record->evidence : sign_extended;
    uint64_t index = site->indexing.is_signed ? sign_extended : (uint32_t)record->evidence;
    return bounds->pointer - bounds->base + (uint64_t)(site->indexing.bias + site->extent.low) +
           index * (uint64_t)site->indexing.scale;
}

static bool is_outside(const gs_site_member *member, uint64_t lowest, uint64_t size_bytes)
{
    uint64_t offset = lowest + (uint64_t)member->offset;
    return offset >= size_bytes || size_bytes - offset < member->size_bytes;
}

static const gs_site_member *first_outside(const gs_site *site, uint64_t lowest, uint64_t size_bytes)
{
    /* A word that need only overlap its object was checked by its last byte. */
    if (site->extent.span_bytes < 1)
        return size_bytes && lowest <= size_bytes - (uint64_t)site->extent.span_bytes ? NULL : site->members.items;
    GS_EACH (gs_site_member, member, site->members)
        if (is_outside(member, lowest, size_bytes))
            return member;
    return NULL;
}

static void explain_immediate(const gs_plan *plan, const gs_site *site, const gs_fault_record *record, gs_fault *fault)
{
    find_bounds(plan, site, record, fault);
    gs_site_member member = {.size_bytes = record->length_bytes};
    fault->size_bytes = member.size_bytes;
    fault->has_offset = true;
    fault->offset = (int64_t)record->evidence;
    fault->is_misaligned = record->flags & GS_IS_MISALIGNED && !fault->has_ended &&
                           !is_outside(&member, record->evidence, fault->bounds.size_bytes);
    if (fault->space == GS_SPACE_SHARED && fault->bounds.size_bytes >= plan->reserved_shared_bytes) {
        fault->offset -= plan->reserved_shared_bytes;
        fault->bounds.size_bytes -= plan->reserved_shared_bytes;
    }
    /* In machine code, a choice between a pointer and null keeps the pointer's bounds. */
    uint64_t address = record->bounds.base + record->evidence;
    if (plan->is_machine_code && site->space == GS_SPACE_GLOBAL && site->input == GS_NONE && !(address >> 32) &&
        fault->bounds.base >> 32) {
        fault->bounds = (gs_bounds){.size_bytes = GS_ADDRESS_LIMIT};
        fault->offset = (int64_t)address;
        fault->argument = 0;
        fault->variable = NULL;
    }
    if (!(record->flags & GS_LANDED_ELSEWHERE))
        return;
    fault->hit.address = address;
    fault->hit.base = record->hit_base;
    fault->hit.size_bytes = record->hit_bytes;
    fault->hit.is_sample = record->flags & GS_IS_SAMPLE;
    fault->hit.tag = record->tag;
    fault->hit.anchor = record->flags & GS_IS_ANCHORED ? record->anchor : 0;
}

bool gs_plan_explain(const gs_plan *plan, const gs_fault_record *record, gs_fault *fault)
{
    if (record->site >= plan->sites.count)
        return false;
    const gs_site *site = &plan->sites.items[record->site];
    const gs_site_member *member = site->members.items;
    *fault = (gs_fault){.cause = site->cause,
                        .callers = record->callers,
                        .snapshot = record->snapshot_note,
                        .space = site->space,
                        .access = site->access,
                        .variable = site->variable,
                        .device_stack = site->device_stack,
                        .device_depth = site->device_depth,
                        .ptx_line = site->ptx_line,
                        .has_code_offset = plan->is_machine_code && !plan->is_stand_in,
                        .code_offset = record->code_offset,
                        .first_code_offset = site->first_code_offset};
    if (site->cause != GS_CAUSE_ACCESS) {
        explain_call_failure(record, fault);
        return true;
    }
    if (site->is_immediate && record->flags & GS_HAS_EVIDENCE) {
        explain_immediate(plan, site, record, fault);
        return true;
    }
    fault->size_bytes = keeps(site, GS_KEEP_LENGTH) ? 0 : member->size_bytes;
    bool knows_size = find_bounds(plan, site, record, fault);
    if (!(record->flags & GS_HAS_EVIDENCE))
        return true;
    uint64_t lowest = lowest_offset(site, record, &fault->bounds);
    gs_site_member measured = {.size_bytes = record->length_bytes};
    gs_site as_measured = *site;
    if (keeps(site, GS_KEEP_LENGTH)) {
        member = as_measured.members.items = &measured;
        site = &as_measured;
    }
    if (knows_size) {
        const gs_site_member *outside = first_outside(site, lowest, fault->has_ended ? 0 : fault->bounds.size_bytes);
        fault->is_misaligned = !outside;
        member = outside ? outside : member;
    } else {
        uint64_t first_access = lowest + (uint64_t)(site->extent.first_offset - site->extent.low);
        fault->is_misaligned = is_misaligned(fault->bounds.base + first_access, site->extent.width_bytes);
    }
    fault->size_bytes = member->size_bytes;
    fault->has_offset = fault->has_bounds;
    fault->offset = (int64_t)(lowest + (uint64_t)member->offset);
    return true;
}

size_t gs_plan_stack_of(const gs_plan *plan, const gs_fault *fault, gs_source_frame *frames, size_t capacity)
{
    size_t count = 0;
    gs_device_stack part = {fault->device_stack, fault->device_depth};
    for (uint64_t callers = fault->callers;; callers /= GS_MAX_CALLS + 1) {
        for (size_t i = 0; i < part.depth && count < capacity; i++)
            frames[count++] = part.frames[i];
        size_t call = callers & GS_MAX_CALLS;
        if (!call || call > plan->calls.count)
            return count;
        part = plan->calls.items[call - 1];
    }
}

void gs_plan_note_gap(gs_plan *plan, const char *reason)
{
    GS_EACH (const char *, known, plan->gaps)
        if (strcmp(*known, reason) == 0)
            return;
    const char *copy = gs_arena_strndup(&plan->arena, reason, strlen(reason));
    *GS_PUSH(&plan->arena, plan->gaps) = copy;
}

uint32_t gs_plan_add_abort(gs_plan *plan, gs_abort abort)
{
    if (plan->aborts.count == GS_MAX_ABORTS) {
        plan->has_unmarked_aborts = true;
        return 0;
    }
    *GS_PUSH(&plan->arena, plan->aborts) = abort;
    return (uint32_t)plan->aborts.count;
}

void gs_plan_release(gs_plan *plan)
{
    gs_arena_release(&plan->arena);
    *plan = (gs_plan){0};
}
