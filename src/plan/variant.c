#include "plan/variant.h"

bool gs_is_same_variant(const gs_variant *a, const gs_variant *b)
{
    return a->by_address == b->by_address && a->max_registers == b->max_registers &&
           a->no_shared_sink == b->no_shared_sink && a->looks_up_arguments == b->looks_up_arguments &&
           a->unwatched_inputs == b->unwatched_inputs && a->omits_repeating_checks == b->omits_repeating_checks &&
           a->null_inputs == b->null_inputs && a->sees_heap == b->sees_heap && a->sees_snapshots == b->sees_snapshots &&
           a->sees_ended_frames == b->sees_ended_frames && a->checks_tensors == b->checks_tensors &&
           a->has_no_checks == b->has_no_checks;
}
