/* guess.h: candidate loop invariants, which may hold at the start of every iteration ("trip"). They need not be
 * right: loop.c keeps only those that it can show by induction. */
#ifndef GS_PROVE_GUESS_H
#define GS_PROVE_GUESS_H
#include "prove/proof.h"

/* A slot that the loop writes. */
typedef struct {
    uint32_t slot;
    const gs_linear *start;
    enum {
        GS_COUNTS,  /* start + step * trips */
        GS_STRIDES, /* start + step * anything */
        GS_WANDERS, /* any signed number */
        GS_IS_LOST,
    } motion;
    int64_t step;
    gs_doubt cause;
    const gs_linear *stand_in; /* the variable for its value, in guesses */
} gs_carried;

typedef struct {
    const gs_linear *form; /* the guess is that this is not negative */
    bool is_from_test;     /* it comes from the test that continued the loop */
    uint64_t habit;        /* a bit in failed_guesses, or 0 */
} gs_guess;

typedef struct {
    GS_VECTOR(gs_carried) carried;
    GS_VECTOR(gs_guess) guesses;
    const gs_linear *trips; /* the variable for the trips made so far, in guesses */
    bool is_irregular;      /* something that is not linear depends on the trip, or a pointer changes objects */
} gs_hypothesis;

gs_hypothesis gs_guess_about(gs_proof *proof, uint32_t header, gs_state *entry);

/* Gives each carried slot an unknown value. */
void gs_forget_carried(gs_proof *proof, uint32_t header, gs_state *state);
#endif
