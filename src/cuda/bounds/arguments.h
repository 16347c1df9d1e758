/* arguments.h: the bounds that a word among a kernel's arguments stands for. Where there is doubt, they are the ones
 * that cannot cause a false report. Thread-safe, and allocates nothing. */
#ifndef GS_CUDA_BOUNDS_ARGUMENTS_H
#define GS_CUDA_BOUNDS_ARGUMENTS_H
#include <stdbool.h>

#include "plan/abi.h"

typedef enum {
    GS_ARGUMENT_RESOLVED,
    GS_ARGUMENT_BY_ADDRESS,    /* it names no object, but the addresses formed from it will */
    GS_ARGUMENT_UNSEEN_MEMORY, /* it is valid memory of unknown extent */
} gs_argument_verdict;

/* gs_launch_header's lowest_address. */
uint64_t gs_lowest_address(bool has_pageable_access);

gs_bounds gs_unknown_bounds(uint64_t pointer, uint64_t lowest_address);

gs_argument_verdict gs_argument_resolve(uint64_t word, bool has_pageable_access, gs_bounds *bounds);
/* For a kernel that may wait for the host, which can map more of a reservation meanwhile. */
void gs_argument_allow_growth(gs_bounds *bounds);
#endif
