#include "cuda/kernels/kernels.h"

#include <limits.h>
#include <stdlib.h>

#include "cuda/kernels/stack_room.h"
#include "runtime/compiling.h"

enum { COMPILING_NS_PER_BYTE = 1000 }; /* of a twin's PTX */
enum { SHARED_UNIT_BYTES = 128, SHARED_MEMORY_MODE_ATTRIBUTE = 17 /* older headers lack it */ };

bool gs_kernel_read_original(gs_kernel *kernel, void *handle, bool is_kernel_handle)
{
    unsigned version = kernel->function->settings_version;
    if (kernel->original && kernel->settings_version == version)
        return true;

    gs_lock_upgrade(&kernel->lock);
    CUfunction original = handle;
    int mode = 0;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    bool is_read = (!is_kernel_handle || !gs_driver.cuKernelGetFunction(&original, handle)) &&
                   gs_read_resources(original, &kernel->resources, &kernel->max_dynamic_shared_bytes);
    if (is_read && kernel->function->set_attributes >> SHARED_MEMORY_MODE_ATTRIBUTE & 1)
        gs_driver.cuFuncGetAttribute(&mode, (CUfunction_attribute)SHARED_MEMORY_MODE_ATTRIBUTE, original);
    gs_driver_scope_leave(scope);
    if (is_read) {
        kernel->original = original;
        kernel->settings_version = version;
        kernel->has_shared_memory_mode = mode != 0;
        if (gs_is_register_bound(&kernel->context->device, kernel->resources.registers))
            kernel->context->state.has_register_bound_kernel = true;
    }
    return is_read;
}

void gs_kernel_unlock(gs_kernel *kernel)
{
    gs_unlock(&kernel->lock);
}

bool gs_kernel_mirror_settings(gs_kernel *kernel, gs_loaded_twin *twin)
{
    if (twin->settings_version == kernel->settings_version)
        return true;
    gs_lock_upgrade(&kernel->lock);
    /* A twin has its own limit on dynamic shared memory, since it needs more. */
    uint64_t attributes =
        kernel->function->set_attributes & ~(UINT64_C(1) << CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    for (; attributes; attributes &= attributes - 1) {
        CUfunction_attribute attribute = (CUfunction_attribute)__builtin_ctzll(attributes);
        int wanted;
        int present;
        if (gs_driver.cuFuncGetAttribute(&wanted, attribute, kernel->original) ||
            gs_driver.cuFuncGetAttribute(&present, attribute, twin->function) ||
            (wanted != present && gs_driver.cuFuncSetAttribute(twin->function, attribute, wanted)))
            return false;
    }
    gs_driver.cuFuncSetCacheConfig(twin->function, kernel->function->cache_config);
    twin->settings_version = kernel->settings_version;
    return true;
}

static gs_variant_entry *find_entry(gs_kernel *kernel, gs_variant variant)
{
    for (uint32_t i = 0; i < kernel->variant_count; i++)
        if (gs_is_same_variant(&kernel->variants[i].variant, &variant))
            return &kernel->variants[i];
    return NULL;
}

gs_loaded_twin *gs_kernel_loaded_twin(gs_kernel *kernel, gs_variant variant)
{
    const gs_variant_entry *entry = find_entry(kernel, variant);
    return entry ? entry->twin : NULL;
}

gs_twin_draft *gs_kernel_deferred_draft(gs_kernel *kernel)
{
    return find_entry(kernel, (gs_variant){0})->draft;
}

gs_variant gs_kernel_compact_variant(const gs_kernel *kernel, gs_variant variant)
{
    uint32_t registers = kernel->resources.registers;
    variant.max_registers = registers < GS_MAX_REGISTERS ? registers : GS_MAX_REGISTERS;
    variant.no_shared_sink = true;
    return variant;
}

bool gs_kernel_is_compact(const gs_kernel *kernel, const gs_loaded_twin *twin)
{
    return twin->resources.registers <= kernel->resources.registers && !twin->plan.shared_sink_bytes &&
           twin->resources.static_shared_bytes <= gs_round_up(kernel->resources.static_shared_bytes, SHARED_UNIT_BYTES);
}

bool gs_kernels_are_register_bound(const gs_context *context)
{
    return context->state.has_register_bound_kernel;
}

void gs_kernels_note_unread(gs_context *context)
{
    if (!context->state.has_register_bound_kernel)
        context->state.has_register_bound_kernel = true;
}

static void set_unprepared(gs_kernel *kernel, bool is_unprepared)
{
    if (kernel->is_unprepared != is_unprepared &&
        atomic_exchange(&kernel->is_unprepared, is_unprepared) != is_unprepared)
        kernel->context->visited.unprepared_kernels += is_unprepared ? 1 : UINT_MAX;
}

void gs_kernel_note_launch(gs_kernel *kernel)
{
    if (kernel->was_launched || atomic_exchange(&kernel->was_launched, true))
        return;
    set_unprepared(kernel, false);
    kernel->preparing_is_put_off = false;
}

void gs_kernel_note_setback(gs_kernel *kernel)
{
    set_unprepared(kernel, true);
}

/* Only the rewriter can tell whether a kernel polls. */
static bool make_draft(const gs_kernel *kernel, gs_variant variant, gs_twin_draft *draft, gs_skip_reason *skip)
{
    if (!gs_twin_draft_make(kernel->context, kernel->function, variant, draft, skip))
        return false;
    gs_variant compact = gs_kernel_compact_variant(kernel, variant);
    if (!draft->plan.polls || gs_is_same_variant(&variant, &compact))
        return true;
    gs_twin_draft_release(draft);
    return gs_twin_draft_make(kernel->context, kernel->function, compact, draft, skip);
}

static void drop_draft(gs_variant_entry *entry)
{
    if (entry->draft)
        gs_twin_draft_release(entry->draft);
    free(entry->draft);
    entry->draft = NULL;
}

static gs_variant_entry *add_entry(gs_kernel *kernel, gs_variant variant)
{
    gs_variant_entry entry = {variant, NULL, calloc(1, sizeof *entry.draft), calloc(1, sizeof *entry.skip)};
    if (kernel->variant_count == GS_MAX_VARIANTS || !entry.draft || !entry.skip) {
        free(entry.draft);
        free(entry.skip);
        return NULL;
    }
    if (!make_draft(kernel, variant, entry.draft, entry.skip)) {
        free(entry.draft);
        entry.draft = NULL;
    }
    kernel->variants[kernel->variant_count] = entry;
    return &kernel->variants[kernel->variant_count++];
}

static void set_deferred(gs_kernel *kernel, uint64_t compiling_ns)
{
    kernel->context->visited.deferred_ns += compiling_ns - atomic_exchange(&kernel->deferred_ns, compiling_ns);
}

/* Returns whether an outline will do for now. */
static bool defer(gs_kernel *kernel, gs_variant_entry *entry)
{
    if (kernel->outline)
        return true;
    kernel->outline = gs_twin_outline(kernel->context, kernel->function, entry->draft);
    if (!kernel->outline)
        return false;
    kernel->compiling_ns = kernel->outline->plan.ptx_bytes * COMPILING_NS_PER_BYTE;
    if (kernel->outline->plan.rounding_is_uncertain)
        drop_draft(entry);
    else
        set_deferred(kernel, kernel->compiling_ns);
    return true;
}

static void load(gs_kernel *kernel, gs_variant_entry *entry)
{
    entry->twin = gs_twin_load(kernel->context, kernel->function, entry->draft, entry->skip);
    drop_draft(entry);
    if (!kernel->outline || !gs_is_same_variant(&entry->variant, &(gs_variant){0}))
        return;
    set_deferred(kernel, 0);
    if (entry->twin && entry->twin->plan.is_machine_code) {
        kernel->old_outline = kernel->outline;
        kernel->outline = NULL;
    }
}

typedef enum { FOR_PLAN, FOR_CODE } purpose;

static gs_variant_entry *entry_for(gs_kernel *kernel, gs_variant variant, gs_patience patience, purpose wanted)
{
    gs_variant_entry *entry = find_entry(kernel, variant);
    if (entry ? !entry->draft : kernel->variant_count == GS_MAX_VARIANTS)
        return entry;
    gs_lock_upgrade(&kernel->lock);
    gs_compiling_begin(kernel->function->name);
    entry = find_entry(kernel, variant);
    variant.is_outline = wanted == FOR_PLAN;
    entry = entry ? entry : add_entry(kernel, variant);
    if (entry && entry->draft && gs_waiters_exclude(kernel->context, patience)) {
        if (wanted == FOR_CODE || !defer(kernel, entry))
            load(kernel, entry);
        gs_waiters_admit(kernel->context);
    }
    gs_compiling_end();
    return entry;
}

static gs_loaded_twin *twin_of(gs_kernel *kernel, const gs_variant_entry *entry, gs_skip_reason *skip)
{
    if (!entry) {
        gs_fail(&skip->reason, "its launches need too many different checked forms");
    } else if (entry->draft) {
        gs_kernel_note_setback(kernel);
        gs_fail(&skip->reason, "loading its checked form could have waited for work that was waiting for the program");
    } else if (!entry->twin) {
        *skip = *entry->skip;
    } else if (!gs_kernel_mirror_settings(kernel, entry->twin)) {
        gs_fail(&skip->reason, "its checked form cannot take its function attributes");
    } else {
        return entry->twin;
    }
    return NULL;
}

gs_loaded_twin *gs_kernel_twin(gs_kernel *kernel, gs_variant variant, gs_skip_reason *skip)
{
    /* A deferred twin is held up only by waiters that should end by themselves. */
    gs_patience patience = kernel->deferred_ns ? gs_waiters_first_patience(kernel->context, NULL) : GS_WAIT_BRIEFLY;
    gs_loaded_twin *twin = twin_of(kernel, entry_for(kernel, variant, patience, FOR_CODE), skip);
    if (!twin || !twin->plan.rounding_is_uncertain)
        return twin;
    *skip = *find_entry(kernel, variant)->skip;
    return NULL;
}

gs_loaded_twin *gs_kernel_usual_twin(gs_kernel *kernel, CUstream stream, gs_skip_reason *skip)
{
    if (kernel->outline)
        return kernel->outline;
    const gs_variant_entry *entry = find_entry(kernel, (gs_variant){0});
    if (entry)
        gs_prefetch(entry->twin, GS_BUSY_TWIN_BYTES);
    if (!entry || entry->draft)
        entry = entry_for(kernel, (gs_variant){0}, gs_waiters_first_patience(kernel->context, stream), FOR_PLAN);
    return kernel->outline ? kernel->outline : twin_of(kernel, entry, skip);
}

bool gs_kernel_preload_twin(gs_kernel *kernel)
{
    bool is_new = !kernel->variant_count;
    const gs_variant_entry *entry = kernel->outline ? find_entry(kernel, (gs_variant){0})
                                                    : entry_for(kernel, (gs_variant){0}, GS_WAIT_NEVER, FOR_PLAN);
    bool has_twin = entry && (entry->twin || entry->draft);
    if (has_twin && is_new)
        set_unprepared(kernel, true);
    return has_twin;
}

static bool lacks_compact_twin(gs_kernel *kernel)
{
    const gs_loaded_twin *usual = gs_kernel_loaded_twin(kernel, (gs_variant){0});
    return usual && !usual->plan.polls && !gs_kernel_is_compact(kernel, usual) &&
           !find_entry(kernel, gs_kernel_compact_variant(kernel, (gs_variant){0}));
}

void gs_kernel_expect_crowd(gs_kernel *kernel)
{
    gs_lock_to_read(&kernel->lock);
    if (kernel->deferred_ns || lacks_compact_twin(kernel))
        set_unprepared(kernel, true);
    gs_kernel_unlock(kernel);
}

void gs_kernel_prepare(gs_kernel *kernel)
{
    gs_lock_to_write(&kernel->lock);
    for (uint32_t i = 0; i < kernel->variant_count; i++)
        entry_for(kernel, kernel->variants[i].variant, GS_WAIT_NEVER, FOR_CODE);
    if (lacks_compact_twin(kernel))
        entry_for(kernel, gs_kernel_compact_variant(kernel, (gs_variant){0}), GS_WAIT_NEVER, FOR_CODE);
    uint32_t room_bytes;
    for (uint32_t i = 0; i < kernel->variant_count; i++) {
        const gs_loaded_twin *twin = kernel->variants[i].twin;
        if (twin && gs_stack_is_needed(kernel->context, twin, kernel->resources.local_bytes))
            gs_stack_reserve(kernel->context, twin, kernel->resources.local_bytes, &room_bytes);
    }
    set_unprepared(kernel, false);
    kernel->preparing_is_put_off = false;
    gs_kernel_unlock(kernel);
}

/* It no longer counts as unprepared, so that the next such waiter need not wait for the last. */
void gs_kernel_put_off_preparing(gs_kernel *kernel)
{
    if (kernel->is_unprepared)
        kernel->preparing_is_put_off = true;
    set_unprepared(kernel, false);
}

void gs_kernel_count_as_prepared(gs_kernel *kernel)
{
    set_deferred(kernel, 0);
    set_unprepared(kernel, false);
    kernel->preparing_is_put_off = false;
}

void gs_kernel_load_deferred(gs_kernel *kernel)
{
    gs_lock_to_write(&kernel->lock);
    entry_for(kernel, (gs_variant){0}, GS_WAIT_NEVER, FOR_CODE);
    gs_kernel_unlock(kernel);
}

void gs_kernel_release_twins(gs_kernel *kernel, gs_context *context)
{
    set_deferred(kernel, 0);
    set_unprepared(kernel, false);
    for (uint32_t i = 0; i < kernel->variant_count; i++) {
        if (kernel->variants[i].twin)
            gs_twin_release(kernel->variants[i].twin, context);
        drop_draft(&kernel->variants[i]);
        free(kernel->variants[i].skip);
    }
    if (kernel->outline || kernel->old_outline)
        gs_twin_release(kernel->outline ? kernel->outline : kernel->old_outline, context);
}
