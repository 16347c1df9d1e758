#include "device/oracle.h"

#include "device/stop.h"

void vm_oracle_note(vm_oracle *oracle, const void *bytes, const vm_object *object)
{
    if (!object)
        gs_map_remove(&oracle->pointers, (uintptr_t)bytes);
    else if (!gs_map_put(&oracle->pointers, (uintptr_t)bytes, (void *)object))
        vm_stop("host memory ran out");
}

const vm_object *vm_oracle_recall(const vm_oracle *oracle, const void *bytes)
{
    return gs_map_get(&oracle->pointers, (uintptr_t)bytes);
}

bool vm_oracle_judge(vm_oracle *oracle, const gs_ptx_statement *statement, gs_access access, vm_value pointer,
                     uint32_t size_bytes)
{
    const vm_object *object = pointer.object;
    int64_t offset = (int64_t)(pointer.bits - (object ? object->base : 0));
    vm_verdict verdict = VM_FINE;
    if (!object)
        verdict = VM_UNTRACED;
    else if (object->is_dead)
        verdict = VM_DEAD;
    else if (offset < 0 || (uint64_t)offset + size_bytes > object->size_bytes)
        verdict = VM_OUTSIDE;
    else if (pointer.bits % size_bytes)
        verdict = VM_ASKEW;
    oracle->observe(&(vm_sighting){statement, access, object, offset, size_bytes, verdict}, oracle->context);
    return verdict == VM_FINE ||
           (verdict == VM_OUTSIDE && (uint64_t)offset < object->size_bytes && pointer.bits % size_bytes == 0);
}

void vm_oracle_release(vm_oracle *oracle)
{
    gs_map_release(&oracle->pointers);
    gs_arena_release(&oracle->arena);
}
