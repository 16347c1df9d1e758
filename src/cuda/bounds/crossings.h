/* crossings.h: judges an access that has left its object and landed in other live memory. Thread-safe. */
#ifndef GS_CUDA_BOUNDS_CROSSINGS_H
#define GS_CUDA_BOUNDS_CROSSINGS_H
#include "cuda/objects/objects.h"
#include "plan/plan.h"

/* The value for gs_launch_header's loose_inputs: a bit for each argument that does not point to the start of an
 * object, and so may be biased. */
uint32_t gs_loose_inputs(const gs_plan *plan, const gs_bounds *bounds);
bool gs_is_loose(const gs_bounds *bounds);

/* Registers a variable that a twin names as an object, so that an access which lands in it goes ahead. */
void gs_note_reachable_variable(const gs_bounds *variable, const void *module);

/* Notes that accesses through an argument landed in just one other object, which holds `address`. An address of 0
 * withdraws the note. */
void gs_learn_bias(uint64_t pointer, uint64_t address);
/* Gives such an argument that object's bounds, so that it passes its checks. If the program means the object that it
 * points into after all, that is learnt in the same way. */
void gs_apply_bias(gs_bounds *bounds, bool has_pageable_access);

typedef enum {
    GS_CROSSING_IS_ERROR,
    GS_CROSSING_IS_ALLOWED,
    GS_CROSSING_MAY_BE_BIASED, /* an error only if the same input also reaches somewhere else */
} gs_crossing;

/* `hit` gets the object or block that the access landed in. Its size is 0 if none is known. */
gs_crossing gs_judge_crossing(const gs_fault *fault, uint32_t launch_serial, gs_object *hit);
#endif
