/* proof.h: the state of one proof. It walks the program with a state for each group of paths: a value in each slot,
 * and facts about the variables in those values. A form equals its register only modulo the register's width. */
#ifndef GS_PROVE_PROOF_H
#define GS_PROVE_PROOF_H
#include "prove/linear.h"
#include "prove/program.h"

typedef struct {
    unsigned bits;
    bool is_signed;
} gs_integer_type;

/* NULL is a predicate that nothing is known about. */
typedef struct gs_condition {
    enum { GS_IS_TRUE, GS_IS_LESS, GS_IS_EQUAL, GS_IS_BOTH } kind;
    bool is_negated;
    unsigned size; /* in comparisons */
    gs_integer_type type;
    const gs_linear *a, *b;
    const struct gs_condition *first, *second;
} gs_condition;

/* The value in a slot. Zeroed, it is unknown. */
typedef struct {
    union {
        const gs_linear *form;
        const gs_condition *condition;
    };
    uint64_t zeros; /* bits that are known to be clear */
} gs_held;

/* A point where paths forked. Paths that join again share only the variables made before it. */
typedef struct gs_fork {
    const struct gs_fork *parent;
    uint32_t depth, variable_count;
} gs_fork;

typedef struct {
    gs_known known;
    const gs_fork *fork;
    gs_held slots[];
} gs_state;

enum { GS_MAX_STATES = 8 };

/* The states that wait at a block. */
typedef struct {
    gs_state *items[GS_MAX_STATES];
    uint32_t count;
} gs_states;

typedef struct {
    uint32_t target;
    gs_state *state;
} gs_departure;
typedef GS_VECTOR(gs_departure) gs_departures;

/* One visit to an access. */
typedef struct {
    uint32_t obligation;
    gs_doubt doubt;
    uint32_t object;
    gs_interval bytes;        /* from the first to the end of the last */
    const gs_demand *demands; /* or NULL; else two, in place of `bytes` */
} gs_proof_finding;

/* What to prove. */
typedef struct {
    const gs_prover *prover;
    const gs_premise *premises;
    int64_t last_t;
    /* If this launch is given, an access that is safe in it may be proved subject to a demand: room that varies with
     * the launch's numbers. */
    const gs_launch_value *sample;
    /* with `sample`, by value: set for those that are multiplied or tested, and so should stay constant */
    bool *is_pivotal;
    int64_t effort_left;
} gs_goal;

typedef struct {
    gs_solver solver;
    gs_goal *goal;
    const gs_prover *prover;
    const gs_program *program;
    const gs_premise *premises;
    uint32_t max_states;
    bool follows_trips;
    const gs_linear *values[GS_MAX_LAUNCH_VALUES], *thread[GS_VALUE_DYNAMIC_SHARED];
    uint32_t first_thread_variable; /* those below it stand for addresses and launch values */
    bool was_read[GS_MAX_LAUNCH_VALUES], bounds_threads[GS_VALUE_DYNAMIC_SHARED];
    uint64_t needed_alignment[GS_MAX_LAUNCH_VALUES];
    gs_held *locals;    /* the slots that no state holds */
    gs_states *waiting; /* by block */
    GS_VECTOR(gs_proof_finding) findings;
    uint64_t trips;             /* a guess at how often a thread runs the present block */
    uint64_t *block_trips;      /* the most, by block */
    uint64_t *failed_guesses;   /* by loop header: bits for the guesses that are not worth making again */
    uint32_t newest_in_product; /* the newest variable to have been in something that is not linear */
    uint32_t nesting;           /* the loops and routines around the present block */
} gs_proof;

/* A pointer argument's object comes after the program's own. */
static inline uint32_t gs_argument_object(const gs_program *program, size_t value)
{
    return (uint32_t)(program->objects.count + value);
}

static inline gs_interval gs_range_of_type(gs_integer_type type)
{
    gs_wide low = type.is_signed ? -gs_power_of_two(type.bits - 1) : 0;
    return (gs_interval){low, low + gs_power_of_two(type.bits) - 1};
}

/* arithmetic.c. The first gives the register's own value, read as the type; or NULL for an address that may wrap. */
const gs_linear *gs_as_type(gs_proof *proof, gs_known *known, const gs_linear *form, gs_integer_type type);
/* These two round down, and take a positive divisor. */
const gs_linear *gs_quotient(gs_proof *proof, gs_known *known, const gs_linear *dividend, gs_wide divisor);
const gs_linear *gs_remainder(gs_proof *proof, gs_known *known, const gs_linear *dividend, gs_wide divisor);
/* An equal form modulo 2^64. Sums in it that may have wrapped around are replaced by the variables that gs_as_type gave
 * them, since tests have told only about those. */
const gs_linear *gs_with_wrapped_names(gs_proof *proof, const gs_known *known, const gs_linear *form);
/* The value, if the facts leave only one; else the form. */
const gs_linear *gs_settled(gs_proof *proof, const gs_known *known, const gs_linear *form);
const gs_linear *gs_product(gs_proof *proof, gs_known *known, const gs_linear *a, const gs_linear *b);
/* Multiplication, division, remainder, min or max. */
const gs_linear *gs_calculate(gs_proof *proof, gs_known *known, gs_action action, gs_integer_type type,
                              const gs_linear *a, const gs_linear *b);

/* bits.c: and, or, xor or a shift. */
gs_held gs_bitwise(gs_proof *proof, gs_known *known, gs_action action, gs_integer_type type, gs_held a, gs_held b);

/* condition.c */
const gs_condition *gs_truth(bool value);
const gs_condition *gs_negation(gs_proof *proof, const gs_condition *condition);
const gs_condition *gs_both(gs_proof *proof, const gs_condition *first, const gs_condition *second);
const gs_condition *gs_comparison_of(gs_proof *proof, int kind, gs_integer_type type, const gs_linear *a,
                                     const gs_linear *b);
/* Adds the facts that follow if the condition has this value. Returns false if it cannot have that value. */
bool gs_assume(gs_proof *proof, gs_known *known, const gs_condition *condition, bool value);

/* join.c */
gs_held gs_select(gs_proof *proof, gs_known *known, const gs_condition *condition, gs_held a, gs_held b);
gs_state *gs_fork_state(gs_proof *proof, gs_state *state);
/* Adds a state, merging it if more than `most` would be kept apart. Only the `live` slots matter from here on. */
void gs_admit(gs_proof *proof, gs_states *states, gs_state *state, const gs_indices *live, uint32_t most);

/* objects.c */
void gs_make_addresses(gs_proof *proof);
const gs_linear *gs_address_form(gs_proof *proof, uint32_t address, gs_wide offset);
/* Whether factor * address is a multiple of the power of two. If so, the proof relies on it from now on. */
bool gs_is_aligned(gs_proof *proof, gs_term address, gs_wide alignment);
const gs_linear *gs_change_space(gs_proof *proof, const gs_known *known, const gs_operation *conversion,
                                 const gs_linear *address);
bool gs_points_into_frame(const gs_proof *proof, const gs_linear *form, uint32_t routine);
void gs_judge_access(gs_proof *proof, const gs_known *known, const gs_operation *access, const gs_linear *address);

/* execute.c: returns false if no thread gets to the block's end. */
bool gs_execute(gs_proof *proof, gs_state *state, const gs_basic_block *block);
const gs_condition *gs_condition_from(gs_proof *proof, const gs_state *state, gs_proof_source source);

/* walk.c. One trip round a loop, from its header. States that leave it or go round again are added to `departures`. */
void gs_walk_trip(gs_proof *proof, uint32_t header, gs_state *state, gs_departures *departures);
/* Returns the state after the routine, or NULL if it never returns. */
gs_state *gs_walk_routine(gs_proof *proof, const gs_routine *routine, gs_state *state);

/* loop.c: all trips. Only the states that leave are added. */
void gs_walk_loop(gs_proof *proof, uint32_t header, gs_state *entry, gs_departures *exits);

/* prove.c. A verdict has the weakest premises that the proof needed. */
gs_premise gs_premise_of(const gs_launch_value *launch, size_t count, size_t index);
gs_verdict *gs_prove_goal(gs_goal *goal);

/* demands.c. The first gives two demands, for the bytes before and after the pointer, or NULL. */
const gs_demand *gs_demands_of(gs_proof *proof, const gs_known *known, const gs_linear *offset, size_t pointer,
                               uint32_t size_bytes);
bool gs_is_met(const gs_demand *demand, const gs_launch_value *launch);
/* Returns false if there is no room for it. */
bool gs_add_demand(gs_verdict *verdict, const gs_demand *demand);
void gs_note_pivotal(gs_proof *proof, const gs_linear *form);
/* Marks as pivotal the factor that is likelier to stay the same from launch to launch. */
void gs_note_pivotal_factor(gs_proof *proof, const gs_linear *a, const gs_linear *b);
#endif
