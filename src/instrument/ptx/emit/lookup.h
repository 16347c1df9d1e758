/* lookup.h: the parts of a lookup by address (gs_look_up_allocation), and guesses that use the same tables. */
#ifndef GS_INSTRUMENT_PTX_EMIT_LOOKUP_H
#define GS_INSTRUMENT_PTX_EMIT_LOOKUP_H
#include "instrument/ptx/emit/emitter.h"

/* No address from this high word on is tagged. */
enum { GS_UNTAGGED_HIGH_WORD = GS_CLASS_SHIFT << (GS_CLASS_SHIFT - 32) };

/* lookup.c */
const char *gs_class_of(gs_emitter *emitter, const char *address);
gs_bounds_text gs_load_table_entry(gs_emitter *emitter, const char *address);

/* snapshot_search.c */
/* A predicate; NULL for a twin that reads no snapshot. */
const char *gs_may_be_in_snapshot(gs_emitter *emitter, const char *address);
/* These two change the registers of `found` if the address has a leaf. The first has no branch. The second then goes to
 * `done`. */
void gs_look_in_snapshot(gs_emitter *emitter, const char *address, const gs_looked_up *found);
void gs_search_snapshot(gs_emitter *emitter, const char *address, const gs_looked_up *found, const char *done);
/* Gives the two words of the address's gs_cached_leaf. Returns its serial xor the snapshot's. */
const char *gs_load_cached_leaf(gs_emitter *emitter, const char *address, gs_bounds_text *words);

/* heap.c */
/* If the address has a block, this changes the registers of `bounds` and goes to `done`. */
void gs_search_heap(gs_emitter *emitter, const char *address, gs_bounds_text bounds, const char *done);
/* Predicates: whether no block can hold the address; and whether none can hold any. */
const char *gs_is_outside_heap(gs_emitter *emitter, const char *address);
const char *gs_is_heap_empty(gs_emitter *emitter);
/* Of the address's fine entry. If that has no live block of under 4 GiB, the size's high word is not 0, or the size is.
 */
gs_bounds_text gs_load_live_block(gs_emitter *emitter, const char *address);

/* guess.c: bounds that are found with one load and no branch. They can show that an access is fine, but never that it
 * is not. */
typedef enum {
    GS_GUESS_TAGGED,
    GS_GUESS_HEAP,
    GS_GUESS_CACHED,
    GS_GUESS_UNKNOWN, /* that the pointer is in no object, as a virtual table is. Not for a twin that reads snapshots */
} gs_guess_kind;

typedef struct {
    gs_guess_kind kind;
    const char *pointer;
    gs_bounds_text bounds;
    const char *faults;   /* a word that must be 0, or NULL */
    const char *applies;  /* a predicate that must be true, or NULL */
    const char *is_exact; /* a predicate, or NULL: if an access has passed too, these are the pointer's true bounds */
} gs_bounds_guess;

/* No access may be wider. */
enum { GS_GUESSED_ALIGNMENT = 16 };

/* A predicate, or NULL: whether this launch must not guess in that way. */
const char *gs_cannot_guess(gs_emitter *emitter, gs_guess_kind kind);
gs_bounds_guess gs_guess_bounds(gs_emitter *emitter, gs_guess_kind kind, const char *pointer);
/* A predicate. The check's address comes from the guess's pointer. */
const char *gs_test_guess(gs_emitter *emitter, const gs_bounds_guess *guess, const gs_check *check);
#endif
