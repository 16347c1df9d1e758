#include "clc/prove/distances.h"

static const gs_distance *keep(gs_distance distance)
{
    gs_distance *kept = GS_NEW(&gs_clc_arena, gs_distance, 1);
    *kept = distance;
    return distance.to.object_size ? kept : NULL;
}

static bool is_wide(const gs_clc_node *node)
{
    return node->type.kind == CXType_Long || node->type.kind == CXType_ULong;
}

const gs_distance *gs_convert_to_distance(const gs_clc_node *conversion, gs_clc_value operand)
{
    const gs_clc_node *source = gs_last(conversion);
    if (!is_wide(conversion))
        return NULL;
    return source->is_pointer ? keep((gs_distance){.to = operand, .item_bytes = 1, .space = gs_pointee_space(source)})
                              : operand.distance;
}

gs_clc_value gs_convert_to_pointer(const gs_clc_node *conversion, gs_clc_value operand)
{
    const gs_distance *address = operand.distance;
    bool is_address = address && !address->from.object_size && address->space == gs_pointee_space(conversion);
    return is_address ? address->to : (gs_clc_value){0};
}

gs_clc_value gs_move_by_distance(gs_clc_proof *proof, gs_clc_value pointer, const gs_distance *distance,
                                 long long item_bytes)
{
    if (!pointer.object_size || pointer.object_size != distance->from.object_size || item_bytes != distance->item_bytes)
        return (gs_clc_value){0};
    uint16_t lead = gs_add_step(proof, GS_STEP_SUBTRACT, GS_OFFSET_TYPE, pointer.number, distance->from.number, 0);
    return gs_move(proof, distance->to, GS_STEP_ADD, lead, 1);
}

/* Two objects are a whole number of items apart only if an item is as large as its alignment. */
static const gs_distance *subtract_pointers(const gs_clc_node *pointer, gs_clc_value to, gs_clc_value from)
{
    long long item_bytes = gs_clang.Type_getSizeOf(gs_pointee(pointer));
    if (!from.object_size || item_bytes != gs_clang.Type_getAlignOf(gs_pointee(pointer)))
        return NULL;
    return keep((gs_distance){to, from, item_bytes, gs_pointee_space(pointer)});
}

const gs_distance *gs_combine_distances(gs_clc_proof *proof, const gs_clc_node *node, gs_clc_value left,
                                        gs_clc_value right)
{
    bool adds = node->kind == GS_NODE_SUM;
    if (gs_last(node)->is_pointer)
        return subtract_pointers(gs_last(node), left, right);
    if (adds && (!left.distance || (right.distance && !right.distance->from.object_size))) {
        gs_clc_value first = left;
        left = right;
        right = first;
    }
    if (!left.distance || !is_wide(node))
        return NULL;
    gs_distance result = *left.distance;
    const gs_distance *other = right.distance;
    if (!other)
        result.to = gs_move(proof, result.to, adds ? GS_STEP_ADD : GS_STEP_SUBTRACT, right.number, result.item_bytes);
    else if (other->space != result.space || result.from.object_size || (!adds && other->from.object_size))
        return NULL;
    else if (adds)
        result.to = gs_move_by_distance(proof, result.to, other, 1);
    else
        result.from = other->to;
    return keep(result);
}
