/* distances.h: the numbers in a proof that are made of addresses. Nothing is known of their values, but a + (b - a) is
 * b. Each function returns NULL, or a value with no object, if its operands are not what it needs. */
#ifndef GS_CLC_PROVE_DISTANCES_H
#define GS_CLC_PROVE_DISTANCES_H
#include "clc/prove/steps.h"

/* The number of items between two pointers. A plain address is a distance in bytes from no object. */
typedef struct gs_distance {
    gs_clc_value to, from;
    long long item_bytes;
    gs_clc_space space;
} gs_distance;

/* For a cast or an implicit conversion whose operand has that value. */
const gs_distance *gs_convert_to_distance(const gs_clc_node *conversion, gs_clc_value operand);
gs_clc_value gs_convert_to_pointer(const gs_clc_node *conversion, gs_clc_value operand);

/* For a sum or a difference that is a number. */
const gs_distance *gs_combine_distances(gs_clc_proof *proof, const gs_clc_node *node, gs_clc_value left,
                                        gs_clc_value right);

/* Adds a distance to a pointer to items of that size. */
gs_clc_value gs_move_by_distance(gs_clc_proof *proof, gs_clc_value pointer, const gs_distance *distance,
                                 long long item_bytes);
#endif
