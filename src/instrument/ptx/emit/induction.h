/* induction.h: innermost loops whose trips can be counted before they start, and the values that grow evenly in them.
 * These write code for the start of a trip. Where a value might wrap around on the way, that code clears `is_even`. */
#ifndef GS_INSTRUMENT_PTX_EMIT_INDUCTION_H
#define GS_INSTRUMENT_PTX_EMIT_INDUCTION_H
#include "instrument/ptx/emit/emitter.h"

typedef struct {
    gs_emitter *emitter;
    const gs_ptx_block *header, *latch;
    size_t exit_test;      /* the branch that leaves when the count has run out */
    const char *last_trip; /* 64 bits, below 2^31: how many more can start after this one */
    const char *is_even;   /* a predicate */
    unsigned steps_left;
} gs_counted_loop;

/* first + step * trips, modulo its width. */
typedef struct {
    const char *first;              /* NULL if the value is not like that */
    const char *step;               /* NULL for 0 */
    const gs_ptx_register *pointer; /* the one register with bounds beside it that it comes from, or NULL */
    unsigned pointer_count;
} gs_progression;

bool gs_is_in_counted_loop(const gs_counted_loop *loop, const gs_ptx_block *block);

/* Sets `exit_test`, `last_trip` and `is_even`. Returns false if no exit of the loop is a count. */
bool gs_count_trips(gs_counted_loop *loop);

/* The value that statement `use` reads. */
gs_progression gs_progression_of(gs_counted_loop *loop, const gs_ptx_operand *operand, size_t use);
/* From 32 bits to 64. With the first, the caller must test that the last value is in the range of 32 bits. */
gs_progression gs_extend_progression(gs_counted_loop *loop, gs_progression value, bool is_signed);
gs_progression gs_widen_progression(gs_counted_loop *loop, gs_progression value, bool is_signed);

/* Adds "setp.TEST a, b" to `is_even`. */
void gs_require_ahead(gs_counted_loop *loop, const char *test, const char *a, const char *b);
#endif
