/* passing.h: the words that a twin's functions pass to each other, as arguments and results. */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_PASSING_H
#define GS_INSTRUMENT_PTX_ANALYSIS_PASSING_H
#include "instrument/ptx/analysis/passes.h"

/* A function can return the bounds of this many pointers. */
enum { GS_MAX_RETURNED_BOUNDS = 8 };

/* 32 or 64 bits of a function's parameter or result, which some instruction reads as an integer. */
struct gs_word {
    gs_unit *owner;
    size_t position; /* among the parameters; for a result, their count */
    uint64_t offset;
    uint32_t bits;
    uint32_t number;      /* in the twin */
    uint32_t result_slot; /* where the bounds of a result are left for the caller */
    bool is_result;
    bool is_opaque; /* it is written in other pieces somewhere, so nothing is known of it */
    bool needs_bounds;
    gs_value value; /* of all that it is given */
    GS_VECTOR(gs_lane_position) suppliers;
    GS_VECTOR(gs_unit *) readers;
};

void gs_find_words(gs_rewrite_state *twin);

/* The word that this lane of an ld.param or st.param moves. NULL if there is none, or it is opaque. */
gs_word *gs_word_at(const gs_unit *unit, size_t statement, size_t lane);

/* The function's word that lies where another function's does, or NULL. */
const gs_word *gs_word_like(const gs_unit *unit, const gs_word *other);

/* Joins what the function passes and returns into its words, and marks the readers of those that change as stale. */
void gs_supply_words(gs_rewrite_state *twin, gs_unit *unit);

/* The lanes of a store's value, or of a load's result. */
size_t gs_lane_count(const gs_ptx_statement *statement);
const gs_ptx_operand *gs_lane_at(const gs_ptx_statement *statement, size_t lane);
#endif
