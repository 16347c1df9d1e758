#include "opencl/guard/plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "opencl/objects/registry.h"

enum { REMEMBERED_LAUNCHES = 1 << 12 };

static _Atomic uint64_t host_writes;
static uint64_t seen_places[REMEMBERED_LAUNCHES], seen_launches[REMEMBERED_LAUNCHES];

void gs_cl_note_host_write(void)
{
    atomic_fetch_add_explicit(&host_writes, 1, memory_order_relaxed);
}

static bool remember(uint64_t seen[REMEMBERED_LAUNCHES], uint64_t hash)
{
    bool is_new = seen[hash % REMEMBERED_LAUNCHES] != hash;
    seen[hash % REMEMBERED_LAUNCHES] = hash;
    return is_new;
}

void gs_cl_plan_guard_locked(gs_cl_plan *plan, gs_cl_use *use, gs_cl_object *object)
{
    if (!object->device)
        object->device = plan->queue->device;
    /* A command on the padded buffer could move it between devices while the program uses its sub-buffers on both. */
    object->has_roamed |= object->device != plan->queue->device && !object->zones.is_visible;
    if (!object->has_zones)
        plan->gap = GS_CL_GAP_NO_ZONES;
    else if (object->maps && !object->zones.is_visible)
        plan->gap = GS_CL_GAP_MAPPED;
    else if (object->has_roamed)
        plan->gap = GS_CL_GAP_ROAMED;
    else
        use->guarded = object;
    use->suspect.rival = object->unchecked.rival;
    use->suspect.has_many_rivals = object->unchecked.has_many_rivals;
    if (use->guarded != object)
        gs_cl_note_unchecked_locked(use, object);
}

void gs_cl_note_unchecked_locked(const gs_cl_use *use, gs_cl_object *object)
{
    if (use->suspect.is_writer)
        gs_cl_add_rival(&object->unchecked, use->suspect.kernel);
}

static void add_use(gs_cl_plan *plan, gs_cl_object *object, uint32_t argument, uintptr_t pointer)
{
    const gs_cl_signature *signature = plan->kernel->signature;
    bool is_writer = !argument || !signature->parameters[argument - 1].is_read_only;
    if (object->context != plan->queue->context) {
        plan->gap = GS_CL_GAP_FOREIGN;
    } else if (object->place_in_plan >= plan->count || plan->uses[object->place_in_plan].object != object) {
        object->place_in_plan = plan->count;
        object->pins++;
        plan->uses[plan->count++] = (gs_cl_use){
            .object = object,
            .suspect = {.kernel = signature, .stack = plan->stack, .argument = argument, .is_writer = is_writer},
            .pointer = pointer};
    } else if (argument && is_writer) {
        gs_cl_suspect *suspect = &plan->uses[object->place_in_plan].suspect;
        *(suspect->is_writer ? &suspect->second_argument : &suspect->argument) = argument;
        suspect->is_writer = true;
    } else {
        plan->uses[object->place_in_plan].suspect.is_writer |= is_writer;
    }
}

static void add_svm(gs_cl_plan *plan, const void *pointer, uint32_t argument)
{
    gs_cl_object *block = gs_cl_find_svm_locked(pointer);
    if (block)
        add_use(plan, block, argument, (uintptr_t)pointer);
    else if (pointer)
        plan->gap = GS_CL_GAP_FOREIGN;
}

static void classify(gs_cl_plan *plan, gs_cl_use *use)
{
    gs_cl_object *object = use->object;
    gs_cl_object *owner = gs_cl_owner(object);
    bool is_part = object->kind == GS_CL_SUB_BUFFER || (object->kind == GS_CL_HOST_BUFFER && !object->parent);
    use->is_freed = gs_cl_is_freed_for_locked(owner, plan->queue);
    if (plan->report) {
        /* Zones are still of use for the writes of a checked kernel that has lost track of a pointer. */
        if (plan->kernel->checked.is_partial && !use->is_freed && object->has_zones)
            gs_cl_plan_guard_locked(plan, use, object);
        use->is_freed = false;
        return;
    }
    plan->has_freed |= use->is_freed && !plan->omission;
    if (object->kind == GS_CL_IMAGE)
        plan->gap = GS_CL_GAP_IMAGE;
    if (use->is_freed)
        return;
    if (object->kind == GS_CL_HOST_BUFFER && use->suspect.is_writer && object->size_bytes < owner->size_bytes)
        plan->gap = GS_CL_GAP_NO_ZONES;
    use->needs_bounce = is_part && !plan->omission && use->suspect.is_writer && !(object->flags & CL_MEM_READ_ONLY);
    /* A bounce buffer has red zones where the object has live neighbours, and hides a kernel's writes until it ends. */
    const gs_settings *settings = gs_sender_settings();
    if (use->needs_bounce && (settings->rewrite_kernels || settings->allows_cross_object)) {
        use->needs_bounce = false;
        plan->gap = GS_CL_GAP_NO_BOUNCE;
    }
    plan->needs_bounce |= use->needs_bounce;
    /* A write through a sub-buffer or image can reach the owner's zones, and must not be blamed on a later launch. */
    bool may_damage_owner = use->suspect.is_writer && owner->has_zones && !owner->context->has_several_devices;
    if ((!is_part && object->kind != GS_CL_IMAGE) || may_damage_owner)
        gs_cl_plan_guard_locked(plan, use, owner);
}

/* A program may list thousands. A checked kernel finds them in the table, so only its unchecked writes need their
 * zones. */
static size_t count_listed_blocks(const gs_cl_plan *plan)
{
    const gs_cl_checked *checked = &plan->kernel->checked;
    bool needs_zones = !plan->report || (checked->is_partial && (checked->writes_unseen || plan->has_unknown_memory));
    return needs_zones ? plan->kernel->indirect_count : 0;
}

/* Returns the first argument that was released, from 1, or 0. */
static uint32_t gather_locked(gs_cl_plan *plan)
{
    const gs_cl_kernel *kernel = plan->kernel;
    uint32_t released = 0;
    plan->count = 0;
    for (uint32_t number = 1; number <= kernel->signature->parameter_count; number++) {
        const gs_cl_argument *argument = &kernel->arguments[number - 1];
        if (argument->object && argument->object->is_freed)
            released = released ? released : number;
        else if (argument->object)
            add_use(plan, argument->object, number, 0);
        else if (argument->svm)
            add_svm(plan, argument->svm, number);
        else if (argument->is_foreign)
            plan->gap = GS_CL_GAP_FOREIGN;
    }
    for (size_t i = 0; i < count_listed_blocks(plan); i++)
        add_svm(plan, kernel->indirect_svm[i], 0);
    if (kernel->reaches_unknown_memory)
        plan->gap = GS_CL_GAP_FOREIGN;
    for (size_t i = 0; i < plan->count; i++)
        classify(plan, &plan->uses[i]);
    return released;
}

bool gs_cl_plan_make(gs_cl_plan *plan)
{
    const gs_cl_kernel *kernel = plan->kernel;
    plan->program_wait_count = plan->wait_count;
    gs_cl_lock();
    size_t most = kernel->signature->parameter_count + count_listed_blocks(plan);
    plan->uses = most <= GS_PLAN_USUAL_USES ? plan->usual_uses : malloc(most * sizeof *plan->uses);
    if (!plan->uses) {
        gs_cl_unlock();
        return false;
    }
    uint32_t released = gather_locked(plan);
    if (plan->report)
        plan->report->pins++;
    uint64_t place =
        gs_hash_word(gs_hash_word(gs_cl_key(kernel->signature)) + 2 * (uint64_t)plan->stack + (plan->report != NULL));
    uint64_t launch = gs_hash_word(gs_hash_word(place + host_writes) + kernel->fingerprint) ^ plan->shape_hash;
    plan->is_first = remember(seen_places, place);
    plan->is_new = remember(seen_launches, launch);
    /* A new buffer may have the same handle as one in an earlier launch, so the hash alone cannot tell. */
    for (size_t i = 0; i < plan->count; i++) {
        plan->is_new |= !plan->uses[i].object->was_launched;
        plan->uses[i].object->was_launched = true;
    }
    gs_cl_unlock();
    if (released)
        gs_cl_send_launch((gs_error_event){.kind = GS_USE_AFTER_FREE}, kernel->arguments[released - 1].object,
                          &(gs_cl_suspect){.kernel = kernel->signature, .stack = plan->stack, .argument = released});
    return true;
}

bool gs_cl_plan_add_wait(gs_cl_plan *plan, cl_event event)
{
    if (gs_cl_lists_event(plan->wait_count, plan->waits, event) || gs_cl_has_ended(event))
        return true;
    cl_event *waits = malloc((plan->wait_count + 1) * sizeof(cl_event));
    if (!waits || gs_cl.clRetainEvent(event) != CL_SUCCESS) {
        free(waits);
        return false;
    }
    if (plan->wait_count)
        memcpy(waits, plan->waits, plan->wait_count * sizeof(cl_event));
    waits[plan->wait_count++] = event;
    free(plan->own_waits);
    plan->waits = plan->own_waits = waits;
    return true;
}

void gs_cl_plan_release(gs_cl_plan *plan)
{
    gs_cl_unlock_queue(&plan->queue_lock);
    for (cl_uint i = plan->program_wait_count; i < plan->wait_count; i++)
        gs_cl.clReleaseEvent(plan->waits[i]);
    free(plan->own_waits);
    gs_cl_lock();
    for (size_t i = 0; i < plan->count; i++)
        gs_cl_object_unpin_locked(plan->uses[i].object);
    gs_cl_object_unpin_locked(plan->report);
    gs_cl_unlock();
    if (plan->uses != plan->usual_uses)
        free(plan->uses);
}
