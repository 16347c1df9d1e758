#include "cuda/launch/launch.h"

#include <string.h>

#include "cuda/bounds/arguments.h"
#include "cuda/bounds/crossings.h"
#include "cuda/bounds/snapshots.h"
#include "cuda/context/happens_before.h"
#include "cuda/faults/device_heap.h"
#include "cuda/faults/faults.h"
#include "cuda/faults/process.h"
#include "cuda/guard/guard.h"
#include "cuda/kernels/kernel_table.h"
#include "cuda/kernels/lean_twins.h"
#include "cuda/kernels/proofs.h"
#include "cuda/kernels/rewriters.h"
#include "cuda/kernels/sources.h"
#include "cuda/kernels/stack_room.h"
#include "cuda/kernels/stand_ins.h"
#include "cuda/launch/captured_nodes.h"
#include "cuda/launch/kernel_families.h"
#include "cuda/launch/launch_inputs.h"
#include "cuda/launch/launch_waiters.h"
#include "cuda/launch/machine_code_launch.h"
#include "cuda/launch/tensor_maps.h"
#include "cuda/launch/vendor_launches.h"
#include "cuda/launch/watch_policy.h"
#include "cuda/objects/captured_blocks.h"
#include "cuda/objects/notify.h"
#include "cuda/objects/serials.h"
#include "events/sender.h"
#include "runtime/memo.h"
#include "runtime/selection.h"
#include "runtime/stats.h"

enum { SHARED_MEMORY_MODE = 18 }; /* a launch attribute that older headers lack */

/* The state of one launch while it is being prepared. */
typedef struct {
    const gs_launch *launch;
    gs_function *function; /* or NULL */
    bool is_kernel_handle;
    gs_context *context;
    gs_kernel *kernel; /* or NULL */
    CUfunction original;
    gs_resources resources; /* the original's */
    const gs_plan *plan;    /* or NULL */
    uint32_t stack_room_bytes;
    void **parameters; /* with room for the launch block */
    gs_bounds *bounds;
    gs_tensor_limits tensor_limits[GS_MAX_TENSOR_LIMITS];
    gs_loaded_twin *full; /* the twin with every check */
    gs_loaded_twin *bare; /* the twin with none, if a proved launch runs that; else NULL */
    bool is_partial;      /* a partial twin runs in its place */
    bool proves_arrays;   /* as in gs_proof_outcome */
    gs_stack_id stack;    /* if a twin was launched */
    uint32_t loose_inputs;
    gs_watch watch, borrowed_watch;
    gs_check_once_answer once;
    gs_skip_reason skip;
    bool is_left_out;  /* the user has excluded it */
    bool starts_again; /* the kernel's plan has changed */
} attempt;

static bool is_explained(const attempt *at)
{
    return at->function && at->function->gap_is_sent;
}

static gs_way hindered(attempt *at, const char *reason)
{
    if (!is_explained(at))
        gs_fail(&at->skip.reason, "%s", reason);
    return GS_WAY_UNCHECKED;
}

static void note_plan_gaps(gs_loaded_twin *twin)
{
    if (twin->gaps_are_sent || atomic_exchange(&twin->gaps_are_sent, true))
        return;
    for (size_t i = 0; i < twin->plan.gaps.count; i++)
        gs_send_gap((gs_gap_event){.subject = twin->name, .reason = twin->plan.gaps.items[i], .way = GS_WAY_CHECKED});
}

static GS_FRAMELESS CUresult call_with_block(attempt *at, const gs_loaded_twin *twin, gs_launch_header *header,
                                             const gs_bounds *bounds)
{
    const gs_plan *plan = &twin->plan;
    header->node_tag = at->launch->node_tag;
    header->dynamic_shared_bytes = at->launch->config.sharedMemBytes;
    uint64_t block[plan->block_bytes / sizeof(uint64_t) + 1];
    gs_launch checked = *at->launch;
    checked.config.sharedMemBytes = gs_plan_fill_block(plan, header, bounds, block);
    if (plan->tensor_limits_offset)
        memcpy((char *)block + plan->tensor_limits_offset, at->tensor_limits, sizeof at->tensor_limits);
    checked.function = twin->function;
    checked.parameters = at->parameters;
    checked.extra = NULL;
    at->parameters[plan->parameters.count] = block;
    CUresult result = checked.launcher(&checked);
    at->parameters[plan->parameters.count] = NULL;
    return result;
}

static CUresult call_twin(attempt *at, const gs_loaded_twin *twin, const gs_snapshot *snapshot)
{
    const gs_plan *plan = &twin->plan;
    gs_launch_header header = twin->header;
    header.table = plan->uses_table ? at->context->table.address : 0;
    header.snapshot = snapshot->address;
    header.snapshot_classes = snapshot->classes;
    header.snapshot_cache = snapshot->cache;
    header.snapshot_serial = snapshot->serial;
    header.snapshot_root = snapshot->root;
    header.snapshot_note = snapshot->note;
    header.lowest_address = gs_lowest_address(at->context->device.has_pageable_access);
    header.launch_tag = at->stack = gs_stack_capture();
    header.stack_room_bytes = at->stack_room_bytes;
    header.launch_serial = at->watch.inputs ? at->watch.serial : gs_next_launch_serial();
    header.reported_inputs = at->watch.inputs;
    header.loose_inputs = at->loose_inputs;
    return call_with_block(at, twin, &header, at->bounds);
}

static GS_FRAMELESS CUresult call_bare_twin(attempt *at)
{
    gs_launch_header header = at->bare->header;
    header.launch_tag = gs_stack_capture_briefly();
    return call_with_block(at, at->bare, &header, at->bare->variables);
}

static void note_snapshot_gaps(gs_loaded_twin *twin, const gs_snapshot *snapshot)
{
    if (snapshot->lacks_objects)
        gs_send_gap_once(&twin->snapshot_gap_is_sent,
                         (gs_gap_event){.subject = twin->name,
                                        .reason = "the bounds of some objects could not be brought to the device, so "
                                                  "pointers to them that it reads from memory are not all checked",
                                        .way = GS_WAY_CHECKED});
    if (snapshot->omits_blocks)
        gs_send_gap_once(&twin->blocks_gap_is_sent,
                         (gs_gap_event){.subject = twin->name,
                                        .reason = "some of its addresses cannot be traced to a pointer, so in a pool "
                                                  "they are held only to the whole allocation",
                                        .way = GS_WAY_CHECKED,
                                        .hides_nothing = true});
}

/* A node's snapshot is sent and given back with its graph's launch. */
static CUresult call_twin_with_snapshot(attempt *at, gs_loaded_twin *twin)
{
    if (!twin->plan.uses_table)
        return call_twin(at, twin, &(gs_snapshot){0});
    gs_snapshot_lease own = {at->launch->node ? NULL : at->context, .stream = gs_stream_of(at->launch)};
    gs_snapshot_lease *lease = at->launch->snapshots ? at->launch->snapshots : &own;
    gs_snapshots_take(lease, at->context, &twin->plan);
    if (!gs_snapshots_send(&own))
        own.last = (gs_snapshot){.lacks_objects = true};
    CUresult result = call_twin(at, twin, &lease->last);
    gs_snapshots_give_back(&own);
    note_snapshot_gaps(twin, &lease->last);
    return result;
}

/* Launching by CUfunction is faster than by CUkernel. */
static GS_FRAMELESS CUresult call_original(const attempt *at)
{
    gs_launch proved = *at->launch;
    proved.function = proved.node ? proved.function : at->original;
    return proved.launcher(&proved);
}

/* `twin` is NULL for a proved launch that may abort with no mark. */
static void note_twin(const attempt *at, const gs_loaded_twin *twin, CUresult result)
{
    gs_noted_launch noted;
    gs_guard_describe(at->context, at->launch->function, at->function, NULL, NULL, GS_ROLE_TWIN, &noted);
    noted.stack = twin ? at->stack : gs_stack_capture_briefly();
    noted.is_proved = !twin;
    noted.marks_aborts = twin && !twin->plan.has_unmarked_aborts;
    gs_guard_note_launch(at->context, gs_stream_of(at->launch), &noted, result);
}

/* A graph's nodes are skipped here, since the whole graph counts as one waiter. */
static gs_waiter_queue *begin_if_waiter(const attempt *at)
{
    if (!gs_kernel_may_wait(at->plan) || at->launch->node)
        return NULL;
    gs_waiter waiter =
        gs_waiter_of_kernel(&at->context->device, &at->launch->config, at->plan, at->bounds, at->resources.registers);
    waiter.is_programs_own = !at->function || !at->function->module->is_vendors;
    waiter.function = at->function;
    return gs_launch_begin_waiter(at->context, gs_stream_of(at->launch), waiter);
}

static bool has_attribute(const CUlaunchConfig *config, int id)
{
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        int value;
        memcpy(&value, &config->attrs[i].value, sizeof value);
        if ((int)config->attrs[i].id == id && value)
            return true;
    }
    return false;
}

/* Returns NULL, or else why the twin must not run. A node's bank is refreshed at each launch of its graph. */
static const char *refresh_constants(const attempt *at, const gs_constant_bank *bank)
{
    const gs_launch *launch = at->launch;
    if (launch->node)
        return bank->size_bytes ? launch->constants_obstacle : NULL;
    if (!gs_constant_bank_may_change(at->context, bank))
        return NULL;
    if (has_attribute(&launch->config, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION))
        return "its machine code may start before its __constant__ variables have been copied for checking";
    return gs_constant_bank_refresh(at->context, bank, gs_stream_of(launch), gs_threads_per_block(&launch->config));
}

/* A proved launch needs only this twin's plan. It runs the original, or a twin with no checks if it may abort. */
static GS_FRAMELESS gs_way start(attempt *at, gs_loaded_twin *twin, bool is_proved)
{
    const gs_launch *launch = at->launch;
    const gs_plan *plan = &twin->plan;
    for (size_t i = 0; i < plan->inputs.count && !plan->inputs.items[i].is_in_table; i++)
        if (plan->inputs.items[i].variable)
            at->bounds[i] = twin->variables[i];
    const char *obstacle = is_proved ? NULL : refresh_constants(at, &twin->constants);
    if (obstacle)
        return hindered(at, obstacle);
    gs_kernel_note_launch(at->kernel);
    gs_waiter_queue *queue = begin_if_waiter(at);
    if (!gs_context_begin_launch(at->context, plan->uses_table && !is_proved)) {
        gs_context_end_launch(at->context);
        gs_waiter_end(queue);
        return hindered(at, "the bounds table could not be brought to the device");
    }
    CUresult result = !is_proved ? call_twin_with_snapshot(at, twin)
                      : at->bare ? call_bare_twin(at)
                                 : call_original(at);
    if (!launch->node && (!is_proved || (gs_may_abort(plan) && (!at->bare || at->bare->plan.has_unmarked_aborts))))
        note_twin(at, is_proved ? NULL : twin, result);
    gs_context_end_launch(at->context);
    gs_waiter_end(queue);
    if (result != CUDA_SUCCESS) {
        gs_fail(&at->skip.reason, "the driver refused to launch its checked form, with error %d", (int)result);
        return GS_WAY_UNCHECKED;
    }
    if (!is_proved)
        gs_clean_launches_follow(at->once.ticket, at->context, &twin->has_failed, gs_stream_of(launch));
    if (launch->observer) {
        const gs_loaded_twin *running = is_proved ? at->bare : twin;
        gs_launch observed = *launch;
        observed.watch = at->watch.inputs ? at->watch : at->borrowed_watch;
        observed.has_more_registers = running && running->resources.registers > at->resources.registers;
        observed.constants = &twin->constants;
        /* A node has no key, which would change with the objects that it looks up. */
        observed.has_failed = at->once.applies && !plan->uses_table ? &twin->has_failed : NULL;
        launch->observer(&observed, twin->name,
                         plan->is_stand_in ? at->plan
                         : at->is_partial  ? &at->full->plan
                                           : plan,
                         at->bounds);
    }
    if (!is_proved)
        note_plan_gaps(twin);
    if (!is_proved && plan->is_machine_code)
        gs_note_lost_checks(twin, at->proves_arrays);
    if (plan->is_machine_code)
        gs_note_machine_code_limits(twin);
    if (plan->is_machine_code && !launch->node)
        gs_note_machine_code_launch(at->context, twin->name, plan);
    return is_proved ? GS_WAY_PROVED : GS_WAY_CHECKED;
}

static gs_way start_with_stack(attempt *at, gs_loaded_twin *twin)
{
    gs_stack_hold();
    const char *reason = gs_stack_reserve(at->context, twin, at->resources.local_bytes, &at->stack_room_bytes);
    gs_way way = reason ? hindered(at, reason) : start(at, twin, false);
    gs_stack_unhold();
    if (reason)
        gs_kernel_note_setback(at->kernel);
    return way;
}

/* Only the full twin has watchpoints. A proved launch uses it only if that cannot stall kernels that wait, and the
 * twin is available. */
static bool can_replace_original(attempt *at, gs_launch_needs *needs)
{
    needs->room = gs_room_of(at->launch, at->context);
    return !at->plan->polls && needs->room == GS_ROOM_AMPLE && gs_variants_choose(at->kernel, needs, &at->skip);
}

static gs_proof_outcome prove_or_watch(attempt *at, gs_loaded_twin *usual, gs_launch_needs *needs)
{
    const gs_launch *launch = at->launch;
    gs_proof_outcome proof = {0};
    if (!needs->checks_tensors)
        proof = gs_proofs_consult(at->kernel, launch, needs, at->plan, at->parameters, at->bounds);
    at->proves_arrays = proof.proves_arrays;
    gs_check_once_question asked = {at->kernel, launch, needs, at->parameters, at->bounds};
    at->once =
        proof.is_whole || needs->checks_tensors ? (gs_check_once_answer){0} : gs_check_once_consult(&asked, usual);
    if (at->once.is_clean || launch->has_finished_clean)
        proof = (gs_proof_outcome){.is_whole = true};
    at->watch = at->borrowed_watch = (gs_watch){0};
    if (launch->observer && gs_order_is_followed)
        at->watch = gs_watch_choose(launch, at->plan, at->bounds, at->once.key_hash, &at->borrowed_watch);
    if (at->watch.inputs && proof.is_whole && !can_replace_original(at, needs)) {
        gs_watch_cancel(at->watch);
        at->watch = (gs_watch){0};
    }
    return at->watch.inputs ? (gs_proof_outcome){0} : proof;
}

/* Also sets at->full, which is only an outline if no launch has needed more than a partial twin. */
static gs_loaded_twin *choose_checked_twin(attempt *at, gs_loaded_twin *usual, const gs_launch_needs *needs,
                                           const gs_proof_outcome *proof)
{
    /* A graph is there to be launched often, and keeps its twins unless one clean run stands for all. */
    bool is_kept = at->launch->node && !(at->once.applies && !at->plan->uses_table);
    gs_loaded_twin *twin = at->watch.inputs || is_kept
                               ? NULL
                               : gs_stand_in_choose(at->kernel, at->launch, needs, proof->partial, proof->urgency);
    at->full = twin ? twin : usual;
    if (!twin && proof->partial)
        twin = gs_partial_twin_alone(proof->partial, at->launch, needs, proof->urgency);
    if (twin)
        return twin;
    at->full = gs_variants_choose(at->kernel, needs, &at->skip);
    if (!at->full || !proof->partial || usual == at->kernel->old_outline)
        return at->full;
    return gs_partial_twin_choose(proof->partial, at->full, at->launch, needs, proof->urgency);
}

/* Also replaces at->full, if a twin with the same checks will do. */
static gs_loaded_twin *choose_lean_twin(attempt *at, const gs_launch_needs *needs)
{
    gs_loaded_twin *partial = at->once.applies || at->launch->node
                                  ? NULL
                                  : gs_lean_partial_twin(at->kernel, at->full, needs, at->loose_inputs, at->bounds);
    if (partial && !partial->plan.repetition.is_exact)
        return at->full = partial;
    if (partial) {
        gs_check_once_question asked = {at->kernel, at->launch, needs, at->parameters, at->bounds};
        at->once = gs_check_once_consult_in_part(&asked, at->full, partial);
        if (at->once.is_clean)
            return partial;
    }
    return at->full = gs_lean_twin(at->kernel, at->full, at->launch, needs, at->loose_inputs);
}

/* Whether nothing but its key reads the bounds of its tables' words, unless the launch is checked. */
static bool needs_only_key(const gs_launch *launch, const gs_plan *plan)
{
    return plan->repetition.table_reads.count && plan->repetition.is_exact && !gs_proofs_may_apply(plan) &&
           !launch->observer && !launch->node;
}

/* Unlocks the kernel before the launch itself, which blocks when the stream's queue is full. */
static GS_FRAMELESS gs_way choose_and_start(attempt *at, gs_kernel *kernel, gs_loaded_twin *usual)
{
    const gs_launch *launch = at->launch;
    const CUlaunchConfig *config = &launch->config;
    gs_launch_needs needs = {
        .blocks = gs_block_count(config),
        .threads_per_block = gs_threads_per_block(config),
        .has_shared_memory_mode = has_attribute(config, SHARED_MEMORY_MODE),
        .may_be_joined = launch->node || gs_stream_may_be_joined(gs_stream_of(launch)),
        .dynamic_shared_bytes = config->sharedMemBytes,
        .is_cooperative = at->launch->is_cooperative,
        .checks_tensors = gs_tensor_maps_find_limits(usual->name, &usual->plan, at->parameters, at->tensor_limits),
        .by_address = gs_resolve_arguments(kernel, &usual->plan, at->parameters, at->bounds),
    };
    if (!kernel->function->register_budget)
        gs_variants_set_register_budget(kernel, &needs);
    bool defers_tables = needs_only_key(launch, at->plan);
    if (defers_tables)
        gs_resolve_read_words(kernel, at->plan, config, at->parameters, at->bounds);
    else
        gs_resolve_tables(kernel, at->plan, at->parameters, at->bounds);
    if (launch->captured_blocks)
        gs_captured_exclude_dropped(launch->captured_blocks, at->bounds, usual->plan.inputs.count);
    needs.maybe_in_heap = gs_device_heap_candidates(at->context, &usual->plan, at->bounds) & ~needs.by_address;
    gs_proof_outcome proof = prove_or_watch(at, usual, &needs);
    if (!proof.is_whole && defers_tables)
        gs_resolve_tables(kernel, at->plan, at->parameters, at->bounds);
    at->loose_inputs = needs.loose_inputs = proof.is_whole ? 0 : gs_loose_inputs(at->plan, at->bounds);
    if (!proof.is_whole)
        needs.room = gs_room_of(at->launch, at->context);
    at->full = usual;
    gs_loaded_twin *twin = proof.is_whole ? usual : choose_checked_twin(at, usual, &needs, &proof);
    at->starts_again = !proof.is_whole && usual == kernel->old_outline;
    twin = at->starts_again ? NULL : twin;
    if (twin && usual->plan.is_machine_code && !proof.is_whole && !at->watch.inputs)
        twin = choose_lean_twin(at, &needs);
    at->is_partial = twin != at->full;
    at->bare = proof.is_whole && gs_may_abort(at->plan) ? gs_variants_without_checks(kernel, launch, &needs) : NULL;
    at->original = kernel->original;
    const gs_loaded_twin *running = proof.is_whole ? at->bare : twin;
    bool is_large = running && !gs_kernel_is_compact(kernel, running);
    gs_kernel_unlock(kernel);
    if (!twin)
        return GS_WAY_UNCHECKED;
    if (needs.checks_tensors && !twin->plan.tensor_limits_offset)
        gs_tensor_maps_note_unchecked(twin->name);
    bool needs_stack = !proof.is_whole && gs_stack_is_needed(at->context, twin, at->resources.local_bytes);
    gs_way way = needs_stack ? start_with_stack(at, twin) : start(at, twin, proof.is_whole);
    if (is_large && !launch->node)
        gs_waiters_note_large_twin(at->context, gs_stream_of(launch));
    return way;
}

static void prefetch_lists(const gs_plan *plan)
{
    enum { USUAL_INPUTS = 3 };
    __builtin_prefetch(plan->parameters.items);
    gs_prefetch(plan->inputs.items, USUAL_INPUTS * sizeof(gs_plan_input));
    gs_prefetch(plan->repetition.cases.items, GS_CACHE_LINE_BYTES);
    gs_prefetch(plan->repetition.spans.items, GS_CACHE_LINE_BYTES);
}

static GS_FRAMELESS gs_way run_kernel(attempt *at, gs_kernel *kernel)
{
    gs_loaded_twin *usual = gs_kernel_usual_twin(kernel, gs_stream_of(at->launch), &at->skip);
    at->kernel = kernel;
    at->resources = kernel->resources;
    at->plan = usual ? &usual->plan : NULL;
    if (!usual) {
        gs_kernel_unlock(kernel);
        return GS_WAY_UNCHECKED;
    }
    prefetch_lists(at->plan);
    void *parameters[usual->plan.parameters.count + 1];
    gs_bounds bounds[usual->plan.inputs.count + 1];
    if (!gs_list_parameters(at->launch, &usual->plan, parameters)) {
        gs_kernel_unlock(kernel);
        return hindered(at, "the arguments of a launch do not match its parameters");
    }
    at->parameters = parameters;
    at->bounds = bounds;
    gs_way way = choose_and_start(at, kernel, usual);
    if (way == GS_WAY_UNCHECKED && at->watch.inputs)
        gs_watch_cancel(at->watch);
    at->parameters = NULL;
    at->bounds = NULL;
    return way;
}

static bool is_in_context(const gs_launch *launch, const gs_context *context)
{
    CUcontext streams_context;
    CUstream stream = gs_stream_of(launch);
    return launch->node || gs_is_default_stream(stream) ||
           (gs_driver.cuStreamGetCtx(stream, &streams_context) == CUDA_SUCCESS && streams_context == context->handle);
}

/* With GS_WAY_UNCHECKED, nothing has been launched. */
static GS_FRAMELESS gs_way try_checked(attempt *at, const gs_launch *launch)
{
    at->launch = launch;
    at->function = gs_modules_find_function(launch->function, &at->is_kernel_handle);
    at->kernel = NULL;
    at->plan = NULL;
    at->bounds = NULL;
    at->stack_room_bytes = 0;
    at->is_partial = false;
    at->skip.advice = NULL;
    const char *omission = gs_select_launch(at->function ? at->function->name : NULL);
    at->is_left_out = omission != NULL;
    at->context = gs_context_current();
    if (at->context && !is_in_context(launch, at->context))
        at->context = NULL;
    if (omission)
        return hindered(at, omission);
    if (!at->context)
        return hindered(at, "it was launched in a green context, or in one that was not current");
    if (!gs_sender_settings()->rewrite_kernels)
        return hindered(at, "--mode=guard rewrites no kernel");
    if (!at->function)
        return hindered(at, "it was loaded in a way that gpusan does not see");
    if (is_explained(at) && !gs_rewriters_may_apply(at->function->module, at->context->device.capability))
        return GS_WAY_UNCHECKED;
    gs_way way;
    do {
        at->starts_again = false;
        gs_kernel *kernel = gs_kernel_lock(at->context, at->function, launch->function, at->is_kernel_handle);
        way = kernel ? run_kernel(at, kernel) : hindered(at, "the driver does not state its attributes");
    } while (at->starts_again);
    return way;
}

/* For a launch that has no twin. */
static gs_way way_of_original(const attempt *at)
{
    /* A kernel that has a twin was loaded earlier, so its launch does not hold up later ones. */
    gs_patience patience = at->plan ? GS_WAIT_BRIEFLY : GS_WAIT_LONG;
    return at->context && !at->is_left_out && gs_guard_prepare(at->context, patience) ? GS_WAY_GUARDED
                                                                                      : GS_WAY_UNCHECKED;
}

static void note_skip(const attempt *at, gs_way way)
{
    static atomic_bool nameless_gap_is_sent;
    gs_function *function = at->function;
    if (function && at->context)
        gs_sources_note_original(function, at->context->device.capability);
    gs_send_gap_once(function ? &function->gap_is_sent : &nameless_gap_is_sent,
                     (gs_gap_event){.subject = function ? function->name : NULL,
                                    .reason = at->skip.reason.message,
                                    .advice = at->skip.advice,
                                    .way = way});
}

void gs_launch_note_unchecked(gs_context *context)
{
    gs_device_heap_distrust(context);
}

/* The GPU may still fault in an unchecked launch, so the process waits for it at exit too. */
void gs_launch_count_unchecked(void)
{
    gs_count_launch(GS_WAY_UNCHECKED);
    gs_guard_lose_track();
    gs_context *context = gs_context_current();
    if (context) {
        gs_context_begin_launch(context, false);
        gs_context_end_launch(context);
        gs_launch_note_unchecked(context);
        gs_process_watch_faults();
    }
}

void gs_launch_await_if_asked(const char *call, gs_context *context, CUstream stream)
{
    CUresult result = context ? gs_guard_after_launch(context, stream) : CUDA_ERROR_NOT_READY;
    if (result != CUDA_ERROR_NOT_READY)
        gs_faults_after_wait(call, result);
}

/* As call_original, for a kernel with no gs_kernel. Asking for its CUfunction would load it, so a launch does that
 * first.
 */
static GS_FRAMELESS CUresult call_unread(const attempt *at)
{
    gs_launch launch = *at->launch;
    bool has_instance = at->function && at->is_kernel_handle && !at->kernel;
    CUfunction instance = has_instance ? (CUfunction)gs_memo_get(at->context, launch.function) : NULL;
    launch.function = instance ? instance : launch.function;
    CUresult result = launch.launcher(&launch);
    if (has_instance && !instance && result == CUDA_SUCCESS &&
        gs_driver.cuKernelGetFunction(&instance, (CUkernel)launch.function) == CUDA_SUCCESS)
        gs_memo_put(at->context, launch.function, (uintptr_t)instance);
    return result;
}

static GS_FRAMELESS CUresult launch_original(const attempt *at, gs_way way)
{
    const gs_launch *launch = at->launch;
    CUstream stream = gs_stream_of(launch);
    if (!at->context) {
        gs_waiter_queue *queue = gs_launch_begin_unread(stream, &launch->config);
        CUresult result = launch->launcher(launch);
        gs_waiter_end(queue);
        if (result == CUDA_SUCCESS)
            gs_launch_count_unchecked();
        return result;
    }
    gs_noted_launch noted;
    gs_guard_describe(at->context, launch->function, at->function, launch->parameters, launch->extra,
                      way == GS_WAY_GUARDED ? GS_ROLE_GUARDED : GS_ROLE_LEFT_OUT, &noted);
    noted.stack = gs_stack_capture_briefly();
    gs_waiter_queue *queue = begin_if_waiter(at);
    gs_context_begin_launch(at->context, false);
    noted.follows_check = gs_guard_before_launch(at->context, stream, &noted);
    CUresult result = call_unread(at);
    bool has_run = gs_guard_note_launch(at->context, stream, &noted, result);
    gs_context_end_launch(at->context);
    gs_waiter_end(queue);
    if (has_run) {
        gs_count_launch(way);
        gs_launch_note_unchecked(at->context);
        gs_process_watch_faults();
    }
    return result;
}

/* A captured twin would show in the graph's queries and break its updates. So the original is captured, and the twin
 * goes into the executable graph. */
static CUresult capture(const gs_launch *launch)
{
    bool is_kernel_handle;
    gs_vendor_launches_note(gs_modules_find_function(launch->function, &is_kernel_handle));
    CUresult result = launch->launcher(launch);
    if (result == CUDA_SUCCESS)
        gs_captured_nodes_add(gs_stream_of(launch));
    return gs_faults_after_wait("cuLaunchKernel", result);
}

CUresult gs_launch_checked(const gs_launch *launch)
{
    gs_faults_drain();
    if (gs_captures_may_exist && gs_driver_is_capturing(gs_stream_of(launch)))
        return capture(launch);

    attempt at;
    gs_way way = try_checked(&at, launch);
    if (way == GS_WAY_UNCHECKED) {
        way = way_of_original(&at);
        CUresult result = launch_original(&at, way);
        if (result != CUDA_SUCCESS)
            return gs_faults_after_wait("cuLaunchKernel", result);
        note_skip(&at, way);
        gs_vendor_launches_note(at.function);
        if (gs_order_is_followed && gs_may_meet_other_streams(at.function))
            gs_order_run_opaque(gs_stream_of(launch));
    } else {
        gs_count_launch(way);
    }
    gs_stats_count(at.function ? at.function->name : NULL, way, way == GS_WAY_CHECKED && at.is_partial);
    gs_launch_await_if_asked("cuLaunchKernel", at.context, gs_stream_of(launch));
    return CUDA_SUCCESS;
}

gs_way gs_launch_prepare(const gs_launch *launch, bool *is_partial)
{
    attempt at;
    gs_way way = try_checked(&at, launch);
    if (way == GS_WAY_UNCHECKED) {
        way = way_of_original(&at);
        note_skip(&at, way);
    }
    *is_partial = way == GS_WAY_CHECKED && at.is_partial;
    return way;
}
