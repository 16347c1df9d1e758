/* intervals.h: cuts addresses into intervals, in each of which a pointer that a kernel reads from memory has the same
 * bounds. They come from untagged objects and pools' blocks, which lie so close together that a pointer near a boundary
 * may be meant for either side. Thread-safe. */
#ifndef GS_CUDA_BOUNDS_INTERVALS_H
#define GS_CUDA_BOUNDS_INTERVALS_H
#include "cuda/objects/changes.h"
#include "cuda/objects/objects.h"
#include "plan/snapshot.h"

/* A leaf, and what a report says about its object. All zero where there is none. It has no padding. */
typedef struct {
    gs_snapshot_leaf bounds;
    gs_stack_id allocated, freed;
    uint32_t kind, pool;
} gs_described_leaf;

typedef struct {
    uint64_t start; /* it ends where the next starts */
    gs_described_leaf leaf;
} gs_address_interval;

/* Valid when zeroed, apart from the two settings. */
typedef struct {
    bool has_blocks, has_pageable_access;
    gs_text intervals; /* of gs_address_interval: the last result */
    gs_text blocks, allocations;
} gs_interval_cutter;

/* Gives at least one interval, and the first starts at `start`. Returns false if memory runs out. */
bool gs_intervals_cut(gs_interval_cutter *cutter, uint64_t start, uint64_t end);
void gs_interval_cutter_release(gs_interval_cutter *cutter);

/* The addresses whose bounds may differ after a change to an object. */
gs_change gs_intervals_affected_by(gs_change change);

gs_object gs_object_of_leaf(const gs_described_leaf *leaf);
#endif
