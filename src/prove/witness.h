/* witness.h: finds an access to an object that some thread of a launch is sure to make, whatever memory holds. It
 * assumes that loops end, and that no thread traps. Whatever is too much work is not found. Thread-safe. */
#ifndef GS_PROVE_WITNESS_H
#define GS_PROVE_WITNESS_H
#include "prove/prove.h"

typedef struct {
    uint64_t base, size_bytes;
    bool holds_any_index; /* an address in it, plus an index that is not known, is still an access to it */
} gs_witness_target;

/* Reads only the numbers of the launch's values. Returns one of the prover's obligations, or NULL. */
const gs_obligation *gs_find_witness(const gs_prover *prover, const gs_launch_value *launch, gs_witness_target target);
#endif
