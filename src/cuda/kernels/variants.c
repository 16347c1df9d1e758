#include "cuda/kernels/variants.h"

#include "cuda/kernels/function_addresses.h"
#include "cuda/kernels/stack_room.h"
#include "cuda/kernels/twin_resources.h"
#include "cuda/objects/notify.h"

enum {
    WARP_THREADS = 32,
    /* A multiprocessor's registers are in four banks, each shared out among its own warps. */
    REGISTER_BANKS = 4,
    SHARED_SINK_ALIGNMENT = 16,
    EXACT_MASKS = 4,
    REGISTERS_OF_CHECKS = 32,
};

static uint32_t registers_that_fit(uint32_t available, uint64_t threads_per_block)
{
    uint64_t warps = gs_round_up(threads_per_block, WARP_THREADS) / WARP_THREADS;
    uint64_t each =
        available / (gs_round_up(warps, REGISTER_BANKS) * WARP_THREADS) / GS_REGISTER_UNIT * GS_REGISTER_UNIT;
    return each < GS_MAX_REGISTERS ? (uint32_t)each : GS_MAX_REGISTERS;
}

/* With a shared memory mode, the driver ignores the function's limit on dynamic shared memory. It then accepts a twin
 * with no shared sink wherever it accepts the original. */
static bool has_shared_memory_mode(const gs_kernel *kernel, const gs_launch_needs *needs)
{
    return kernel->has_shared_memory_mode || needs->has_shared_memory_mode;
}

/* At least what gs_plan_fill_block will return. */
static uint32_t dynamic_shared_bytes(const gs_loaded_twin *twin, const gs_launch_needs *needs)
{
    uint32_t sink_bytes = twin->plan.shared_sink_bytes;
    return sink_bytes ? (uint32_t)gs_round_up(needs->dynamic_shared_bytes, SHARED_SINK_ALIGNMENT) + sink_bytes
                      : needs->dynamic_shared_bytes;
}

static bool provide_shared_memory(gs_kernel *kernel, gs_loaded_twin *twin, const gs_launch_needs *needs)
{
    if (has_shared_memory_mode(kernel, needs) && twin->plan.shared_sink_bytes)
        return false;
    uint32_t bytes = dynamic_shared_bytes(twin, needs);
    if (needs->dynamic_shared_bytes > kernel->max_dynamic_shared_bytes)
        return true;
    if (bytes <= twin->max_dynamic_shared_bytes)
        return true;
    if (twin->resources.static_shared_bytes + bytes > kernel->context->device.max_shared_bytes)
        return false;
    gs_lock_upgrade(&kernel->lock);
    if (bytes <= twin->max_dynamic_shared_bytes)
        return true;
    if (gs_driver.cuFuncSetAttribute(twin->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)bytes))
        return false;
    twin->max_dynamic_shared_bytes = bytes;
    return true;
}

static uint64_t blocks_each(CUfunction function, const gs_launch_needs *needs, uint32_t shared_bytes)
{
    int blocks = 0;
    gs_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, (int)needs->threads_per_block,
                                                          shared_bytes);
    return (uint64_t)blocks;
}

/* Under a generous cap ptxas takes more registers than it would with none, and a later launch may be larger. */
void gs_variants_set_register_budget(gs_kernel *kernel, const gs_launch_needs *needs)
{
    const gs_device *device = &kernel->context->device;
    uint64_t resident = blocks_each(kernel->original, needs, needs->dynamic_shared_bytes);
    uint64_t offered = (needs->blocks + device->multiprocessors - 1) / device->multiprocessors;
    uint64_t threads = (resident < offered ? resident : offered) * gs_round_up(needs->threads_per_block, WARP_THREADS);
    uint32_t budget = threads ? registers_that_fit(device->registers_per_multiprocessor, threads) : GS_MAX_REGISTERS;
    bool binds = budget >= kernel->resources.registers && budget <= kernel->resources.registers + REGISTERS_OF_CHECKS;
    kernel->function->register_budget = binds ? budget : GS_MAX_REGISTERS;
}

static uint64_t all_parameters(const gs_plan *plan)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < plan->inputs.count; i++)
        if (gs_is_argument(&plan->inputs.items[i]))
            mask |= UINT64_C(1) << (i < 63 ? i : 63);
    return mask;
}

/* Each mask costs a compilation, so after a few, one twin serves for all the rest. */
static uint64_t affordable_mask(gs_kernel *kernel, const gs_plan *plan, uint64_t mask)
{
    uint32_t others = 0;
    for (uint32_t i = 0; i < kernel->variant_count; i++) {
        if (kernel->variants[i].variant.by_address == mask)
            return mask;
        others += kernel->variants[i].variant.by_address != 0;
    }
    if (others < EXACT_MASKS)
        return mask;
    gs_send_gap_once(&kernel->coarse_variant_is_noted,
                     (gs_gap_event){.subject = kernel->function->name,
                                    .reason = "its arguments often point outside any object, so a jump from one "
                                              "object into another may be missed",
                                    .way = GS_WAY_CHECKED});
    return all_parameters(plan);
}

/* Returns whether the driver will take the twin. If not, tightens the variant, where anything is left to tighten. */
static bool fits(gs_kernel *kernel, gs_loaded_twin *twin, const gs_launch_needs *needs, gs_variant *variant)
{
    bool takes_threads = needs->threads_per_block <= twin->resources.max_threads;
    bool has_shared_memory = provide_shared_memory(kernel, twin, needs);
    if (!takes_threads && !variant->max_registers)
        variant->max_registers =
            registers_that_fit(kernel->context->device.registers_per_block, needs->threads_per_block);
    variant->no_shared_sink |= !has_shared_memory;
    return takes_threads && has_shared_memory;
}

static bool must_be_compact(const gs_plan *plan, const gs_launch_needs *needs)
{
    return plan->polls || needs->is_cooperative || needs->room >= GS_ROOM_SCARCE;
}

/* A twin that could not be made compact will do if it has the original's occupancy, and no kernel that runs beside it
 * needs the extra registers. */
static bool leaves_room(const gs_kernel *kernel, const gs_loaded_twin *twin, const gs_launch_needs *needs,
                        gs_patience patience)
{
    if (!must_be_compact(&twin->plan, needs) || gs_kernel_is_compact(kernel, twin))
        return true;
    if (needs->room == GS_ROOM_EXACT)
        return false;
    gs_context *context = kernel->context;
    const gs_device *device = &context->device;
    if (blocks_each(twin->function, needs, dynamic_shared_bytes(twin, needs)) <
        blocks_each(kernel->original, needs, needs->dynamic_shared_bytes))
        return false;
    if (twin->plan.polls && needs->may_be_joined && gs_kernels_are_register_bound(context) &&
        gs_blocks_crowd(device, gs_waiter_blocks(device, needs->blocks, needs->threads_per_block)))
        return false;
    return needs->room != GS_ROOM_SCARCE_IN_REGISTERS || gs_waiters_have_ended(context, patience);
}

bool gs_variants_also_fits(gs_kernel *kernel, gs_loaded_twin *twin, const gs_launch_needs *needs)
{
    bool prefers_compact = needs->room != GS_ROOM_AMPLE && !twin->variant.max_registers;
    return !twin->plan.rounding_is_uncertain && gs_kernel_mirror_settings(kernel, twin) &&
           fits(kernel, twin, needs, &(gs_variant){0}) &&
           (prefers_compact ? gs_kernel_is_compact(kernel, twin) : leaves_room(kernel, twin, needs, GS_WAIT_NEVER));
}

static gs_loaded_twin *give_up(gs_skip_reason *skip, const char *reason)
{
    gs_fail(&skip->reason, "%s", reason);
    return NULL;
}

static bool exceeds_limits(const gs_kernel *kernel, const gs_launch_needs *needs)
{
    return !needs->blocks || !needs->threads_per_block || needs->threads_per_block > kernel->resources.max_threads ||
           (needs->dynamic_shared_bytes > kernel->max_dynamic_shared_bytes && !has_shared_memory_mode(kernel, needs)) ||
           (needs->is_cooperative && needs->blocks > blocks_each(kernel->original, needs, needs->dynamic_shared_bytes) *
                                                         kernel->context->device.multiprocessors);
}

/* A compact twin is slower, but suits any launch. So it replaces a twin that cannot be loaded now. */
static gs_loaded_twin *twin_or_compact(gs_kernel *kernel, gs_variant variant, gs_skip_reason *skip)
{
    gs_variant compact = gs_kernel_compact_variant(kernel, variant);
    bool stands_in = !gs_kernel_loaded_twin(kernel, variant) && gs_kernel_loaded_twin(kernel, compact) &&
                     !gs_waiters_have_ended(kernel->context, GS_WAIT_NEVER);
    return gs_kernel_twin(kernel, stands_in ? compact : variant, skip);
}

static gs_variant first_variant(gs_kernel *kernel, const gs_loaded_twin *usual, const gs_launch_needs *needs)
{
    gs_variant variant = {.checks_tensors = needs->checks_tensors};
    if (needs->by_address | needs->maybe_in_heap)
        variant.by_address = affordable_mask(kernel, &usual->plan, needs->by_address | needs->maybe_in_heap);
    variant.looks_up_arguments = needs->maybe_in_heap && !needs->by_address;
    gs_twin_resources_widen(kernel->context, &usual->plan, &variant);
    if (usual->plan.polls || (needs->room == GS_ROOM_AMPLE && !needs->is_cooperative))
        return variant;

    const gs_loaded_twin *loaded = gs_kernel_loaded_twin(kernel, variant);
    gs_variant compact = gs_kernel_compact_variant(kernel, variant);
    bool is_wanted = must_be_compact(&usual->plan, needs) || gs_kernel_loaded_twin(kernel, compact);
    return is_wanted && !(loaded && gs_kernel_is_compact(kernel, loaded)) ? compact : variant;
}

bool gs_variants_foresee(gs_kernel *kernel, const gs_launch_needs *needs, gs_variant *variant)
{
    if (!kernel->deferred_ns || exceeds_limits(kernel, needs))
        return false;
    *variant = first_variant(kernel, kernel->outline, needs);
    return true;
}

static gs_loaded_twin *first_twin(gs_kernel *kernel, const gs_launch_needs *needs, gs_variant *variant,
                                  gs_skip_reason *skip)
{
    /* The usual twin stays deferred if the launch needs another. Only a refusal of it can lead to machine code. */
    bool is_unusual = gs_variants_foresee(kernel, needs, variant) && !gs_is_same_variant(variant, &(gs_variant){0});
    gs_loaded_twin *twin = is_unusual ? twin_or_compact(kernel, *variant, skip) : NULL;
    if (twin)
        return twin;
    twin = gs_kernel_twin(kernel, (gs_variant){0}, skip);
    if (!twin)
        return NULL;
    if (exceeds_limits(kernel, needs))
        return give_up(skip, "a launch of it exceeds the limits that the driver states");
    if (twin->calls_by_address && gs_others_take_addresses(kernel->context, kernel->function->module))
        return give_up(skip, "it calls through pointers that may be to another module's functions");
    *variant = first_variant(kernel, twin, needs);
    return gs_is_same_variant(variant, &(gs_variant){0}) ? twin : twin_or_compact(kernel, *variant, skip);
}

gs_loaded_twin *gs_variants_choose(gs_kernel *kernel, const gs_launch_needs *needs, gs_skip_reason *skip)
{
    gs_variant variant;
    gs_loaded_twin *twin = first_twin(kernel, needs, &variant, skip);
    for (gs_variant tried = variant; twin && !fits(kernel, twin, needs, &variant); tried = variant) {
        if (variant.max_registers == tried.max_registers && variant.no_shared_sink == tried.no_shared_sink)
            return give_up(skip, "a launch of it leaves no registers or shared memory for checks");
        twin = twin_or_compact(kernel, variant, skip);
    }
    if (twin && !leaves_room(kernel, twin, needs, GS_WAIT_BRIEFLY))
        return give_up(skip, "its checks would take registers or shared memory that kernels which wait for each "
                             "other may need");
    return twin;
}

gs_loaded_twin *gs_variants_without_checks(gs_kernel *kernel, const gs_launch *launch, gs_launch_needs *needs)
{
    gs_variant variant = {.has_no_checks = true};
    gs_loaded_twin *twin = gs_kernel_loaded_twin(kernel, variant);
    gs_skip_reason unused;
    if (!twin || !gs_kernel_is_compact(kernel, twin))
        needs->room = gs_room_of(launch, kernel->context);
    if (!twin && needs->room == GS_ROOM_AMPLE)
        twin = gs_kernel_twin(kernel, variant, &unused);
    bool is_cheap = twin && !twin->constants.size_bytes && !twin->plan.uses_table && !twin->calls_by_address &&
                    !gs_stack_is_needed(kernel->context, twin, kernel->resources.local_bytes);
    return is_cheap && !exceeds_limits(kernel, needs) && gs_variants_also_fits(kernel, twin, needs) ? twin : NULL;
}
