/* prove.h: shows, from a launch's arguments and shape, that a kernel's accesses are in bounds and aligned.
 * A proof only ever removes checks. Whatever is unknown, or too much work, is not proved.
 * Knows no driver, never prints or exits. Provers and verdicts never change once made, so any thread may use them. */
#ifndef GS_PROVE_PROVE_H
#define GS_PROVE_PROVE_H
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/problem.h"
#include "base/vocabulary.h"
#include "ptx/parse.h"

/* A launch is a list of values: these, and then one for each of the prover's words. */
enum { GS_VALUE_GRID = 0, GS_VALUE_BLOCK = 3, GS_VALUE_DYNAMIC_SHARED = 6, GS_VALUE_WORDS = 7 };
enum { GS_MAX_LAUNCH_VALUES = 128, GS_LOWEST_POINTER = 4096 };

/* Bytes of a parameter that an address or a branch depends on. */
typedef struct {
    uint32_t parameter, offset, size_bytes;
} gs_parameter_word;

typedef struct {
    int64_t number;  /* sign-extended; an address for a pointer */
    bool is_pointer; /* to an object whose bounds are known. A freed one has no room. */
    uint64_t bytes_before, bytes_after;
} gs_launch_value;

static inline int64_t gs_number_in_word(const gs_parameter_word *word, const void *bytes)
{
    union {
        int8_t of_1;
        int16_t of_2;
        int32_t of_4;
        int64_t of_8;
    } number;
    switch (word->size_bytes) {
    case sizeof number.of_8:
        memcpy(&number.of_8, bytes, sizeof number.of_8);
        return number.of_8;
    case sizeof number.of_4:
        memcpy(&number.of_4, bytes, sizeof number.of_4);
        return number.of_4;
    case sizeof number.of_2:
        memcpy(&number.of_2, bytes, sizeof number.of_2);
        return number.of_2;
    default:
        memcpy(&number.of_1, bytes, sizeof number.of_1);
        return number.of_1;
    }
}

/* An instruction that touches memory. A tensor copy has two: one for its tensor, which is never proved, and then one
 * for what a twin checks in shared memory, which is its barrier and the start of its box. So has a cp.async: one for
 * its source, and then one for its destination. */
typedef struct {
    const char *function;
    size_t statement;
    const char *file; /* of the outermost inlined call; NULL without line information */
    uint32_t line, ptx_line;
    gs_access access; /* GS_ACCESS_NONE for an instruction that is not modelled */
    bool is_global;   /* a load, store or atomic that names global memory */
    bool is_source;   /* of a cp.async */
} gs_obligation;

/* One function's obligations, which are in the order of its statements. */
typedef struct {
    size_t first, end;
} gs_obligation_span;

typedef struct gs_program gs_program;

typedef struct {
    GS_VECTOR(gs_parameter_word) words;
    GS_VECTOR(gs_obligation) obligations;
    GS_VECTOR(gs_obligation_span) spans;
    gs_program *program;
    bool is_partial;          /* it can find witnesses, but must prove nothing */
    atomic_bool is_abandoned; /* another thread may set this, to have all proofs give up soon */
    gs_arena arena;
} gs_prover;

/* Returns NULL, with the reason, if no launch of the kernel can be proved. The prover does not refer to the module. */
gs_prover *gs_prover_make(const gs_ptx_module *module, const char *kernel, gs_problem *problem);
/* The same, but makes a partial one where it can do no better: calls that cannot be followed are left out. */
gs_prover *gs_prover_make_any(const gs_ptx_module *module, const char *kernel, gs_problem *problem);
void gs_prover_release(gs_prover *prover);

static inline size_t gs_prover_value_count(const gs_prover *prover)
{
    return GS_VALUE_WORDS + prover->words.count;
}

/* Why an access was not proved. */
typedef enum {
    GS_NO_DOUBT,
    GS_DOUBT_RANGE,
    GS_DOUBT_ALIGNMENT,
    GS_DOUBT_LOOP,
    GS_DOUBT_ARITHMETIC,
    GS_DOUBT_LOADED_INDEX,
    GS_DOUBT_LOADED_POINTER,
    GS_DOUBT_OBJECT,
    GS_DOUBT_INSTRUCTION,
    GS_DOUBT_EFFORT,
} gs_doubt;

const char *gs_doubt_text(gs_doubt doubt);

/* What a proof assumes about one value. */
typedef struct {
    enum { GS_ANYTHING, GS_A_NUMBER, GS_A_POINTER, GS_AN_END } kind;
    /* A number is x + step * t, for an x from low to high. All numbers share t. With a step, low equals high. */
    int64_t low, high, step;
    /* For a pointer: the least room and alignment that it must have. */
    uint64_t bytes_before, bytes_after, alignment_bytes;
    /* For GS_AN_END: the value is `low` bytes after the pointer with this index. It counts as a number, since
     * nothing is accessed through it. */
    size_t start;
} gs_premise;

/* A pointer's room on one side is at least a linear function of up to four numbers. */
enum { GS_MAX_DEMANDS = 32, GS_DEMAND_TERMS = 4 };

typedef struct {
    int64_t constant, factors[GS_DEMAND_TERMS];
    uint8_t numbers[GS_DEMAND_TERMS], pointer; /* launch values */
    bool is_before;
} gs_demand;

/* One block of memory, which the owner frees with free(). */
typedef struct {
    size_t value_count, obligation_count;
    gs_premise *premises;
    int64_t last_t;
    gs_demand *demands;
    size_t demand_count;
    uint8_t *doubts; /* a gs_doubt for each obligation */
    size_t doubt_count;
    uint64_t thread_instructions; /* a rough count of what one thread executes */
} gs_verdict;

/* Returns NULL if memory runs out. */
gs_verdict *gs_prove_launch(const gs_prover *prover, const gs_launch_value *launch);
/* Also returns NULL if that would take more than a few milliseconds. */
gs_verdict *gs_prove_launch_quickly(const gs_prover *prover, const gs_launch_value *launch);
/* What one thread executes if it takes every branch, and no loop repeats. */
uint64_t gs_prover_instruction_count(const gs_prover *prover);

/* Whether the launch meets the premises. Allocates nothing. */
bool gs_verdict_covers(const gs_verdict *verdict, const gs_launch_value *launch);

/* Whether the statement has obligations, and `doubts` has none about its address operands. */
bool gs_is_proved(const gs_prover *prover, const uint8_t *doubts, const char *function, size_t statement);
/* The same, but for the source of a cp.async. */
bool gs_is_proved_but_for_source(const gs_prover *prover, const uint8_t *doubts, const char *function,
                                 size_t statement);
#endif
