#ifndef PROPERTY_EDGES_H
#define PROPERTY_EDGES_H
#include "trial.h"

/* Generates a kernel, sees which bytes it touches, and fits each object tightly around those. In about half of the
 * trials something is then spoilt: an object is too short at one end, misaligned or freed, or an index wraps around. */
trial trial_near_the_edge(uint64_t seed);
/* Only its global memory and the end of its shared memory are overrun. Every third has only one thread, and no race. */
trial trial_for_machine_code(uint64_t seed);
/* One whose accesses a stand-in can often check: no calls, no loaded pointers, and one array. */
trial trial_for_stand_in(uint64_t seed);
#endif
