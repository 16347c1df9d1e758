#include "plan/variant.h"

bool gs_is_same_variant(const gs_variant *a, const gs_variant *b)
{
    return a->by_address == b->by_address && a->max_registers == b->max_registers &&
           a->no_shared_sink == b->no_shared_sink && a->looks_up_arguments == b->looks_up_arguments &&
           a->sees_heap == b->sees_heap && a->sees_ended_frames == b->sees_ended_frames;
}
