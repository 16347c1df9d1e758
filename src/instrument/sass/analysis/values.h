/* values.h: what is known of one word, and how that changes in sums and where paths meet. A value is a small number
 * that stands for such knowledge, so that a block's state is short and quick to compare. */
#ifndef GS_INSTRUMENT_SASS_ANALYSIS_VALUES_H
#define GS_INSTRUMENT_SASS_ANALYSIS_VALUES_H
#include "instrument/sass/analysis/state.h"

typedef uint16_t gs_word_value;

/* These are always there. */
enum { GS_WORD_CONSTANT, GS_WORD_NUMBER, GS_WORD_UNCLEAR, GS_WORD_LOWER_HALF };

/* These are about lower halves. An atomic on a byte works on the word around it. Such an address is rounded down by a
 * mask, or by subtracting its own low bits. But what is masked before the pointer is added is only an index. */
enum { GS_HAS_LOW_BITS = 1, GS_IS_ROUNDED_DOWN = 2, GS_HAS_POINTER = 4 };

/* In q + end - begin, nothing tells which of q and end is cancelled. So a sum that has both of these is unclear. */
enum { GS_HAS_RIVAL = 1, GS_HAS_SUBTRAHEND = 2 };

/* Each pointer has one bit in these masks, which it may share with others. */
typedef struct {
    uint8_t kind; /* a gs_pointer_kind */
    uint8_t rounding, doubts;
    uint32_t id;         /* of an input or a root; or a shadow's merge */
    uint64_t pointers;   /* that it may be an offset from */
    uint64_t subtracted; /* that were subtracted on the way to it, as in a distance */
} gs_word_facts;

typedef struct {
    gs_word_value a, b, merged;
} gs_known_merge;

typedef struct {
    gs_sass_state *state;
    GS_VECTOR(gs_word_facts) facts;
    gs_word_value *by_hash;
    gs_known_merge merges[1024];
} gs_word_values;

void gs_word_values_begin(gs_word_values *values, gs_sass_state *state);
gs_word_value gs_word_value_for(gs_word_values *values, gs_word_facts facts);
gs_word_value gs_word_of_input(gs_word_values *values, uint32_t input);
gs_word_value gs_word_of_root(gs_word_values *values, const gs_pointer_write *write);

/* If `reaches_address`, the host is asked which of the sum's inputs are no pointers. */
gs_word_value gs_word_add(gs_word_values *values, gs_word_value a, gs_word_value b, bool reaches_address);
/* Any arithmetic other than a sum. */
gs_word_value gs_word_mix(gs_word_values *values, gs_word_value a, gs_word_value b);
gs_word_value gs_word_negate(gs_word_values *values, gs_word_value a);
gs_word_value gs_word_merge(gs_word_values *values, gs_word_value a, gs_word_value b);
/* Notes where a merge has given that value, if it is a shadow. */
gs_word_value gs_word_of_merge(gs_word_values *values, gs_word_value merged, gs_pointer_merge place);
/* As for gs_sass_check.objects. */
uint64_t gs_objects_among(const gs_word_values *values, gs_word_value value);
#endif
