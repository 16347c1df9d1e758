/* state.h: what the builder's files share. encode.c and flow.c make instructions, and schedule.c times them. */
#ifndef GS_SASS_BUILDER_STATE_H
#define GS_SASS_BUILDER_STATE_H
#include "sass/builder.h"

/* Where an instruction runs. That decides how soon it can use another's result. */
typedef enum {
    GS_SASS_ALU_PIPE,
    GS_SASS_MULTIPLY_PIPE,
    GS_SASS_DISPATCH_PIPE, /* reads predicates as early as a guard does */
    GS_SASS_VARIABLE_PIPE, /* needs a scoreboard */
    GS_SASS_BRANCH_PIPE,
} gs_sass_pipe;

enum { GS_SASS_PIPES = GS_SASS_BRANCH_PIPE + 1 };

typedef struct {
    uint16_t first, count;
} gs_sass_span;

/* An instruction without its guard and its control bits. */
typedef struct {
    gs_sass_word word;
    gs_sass_pipe pipe;
    gs_sass_span results[2], sources[4];
} gs_sass_draft;

typedef struct {
    uint32_t written_at;              /* the cycle of its last write of fixed latency, or 0 */
    uint32_t write_epoch, read_epoch; /* equal to the builder's while the scoreboard covers such a use */
    gs_sass_pipe writer;
    uint32_t readable_at, writable_at; /* as far as copied instructions go */
} gs_sass_register_timing;

typedef struct {
    uint32_t offset;
    bool is_placed;             /* never true of a place in the kernel's own code */
    uint32_t unfinished_cycles; /* of the copies before the branches to it */
} gs_sass_label_place;

typedef struct {
    size_t index;
    gs_sass_label label;
} gs_sass_jump;

struct gs_sass_builder {
    gs_arena *arena;
    gs_sass_family family;
    uint32_t start;
    GS_VECTOR(gs_sass_word) code;
    GS_VECTOR(gs_sass_label_place) labels;
    GS_VECTOR(gs_sass_jump) jumps;
    gs_sass_operand guard; /* of the next instruction, as are the waits */
    unsigned waits;

    unsigned scoreboard, in_flight; /* the instructions that have raised it since the last wait, */
    uint32_t epoch;                 /* which began this */
    uint32_t cycle;                 /* the earliest at which the next instruction issues */
    uint32_t own_done_at, copies_done_at;
    bool follows_copy;
    uint8_t latencies[GS_SASS_PIPES][GS_SASS_PIPES][2]; /* by user, by writer, and by whether it is a predicate */
    gs_sass_register_timing registers[GS_SASS_REGISTERS];
};

enum { GS_SASS_BRANCH_STALL = 5 };

/* The four bits of a predicate operand, which is PT if it is absent. */
static inline uint64_t gs_sass_predicate_bits(gs_sass_operand predicate)
{
    if (predicate.kind == GS_SASS_ABSENT)
        return 7;
    return ((predicate.reg - GS_SASS_P0) & 7U) | (unsigned)predicate.is_negated << 3;
}

void gs_sass_start_schedule(gs_sass_builder *builder);
/* Appends the instruction, once all that it depends on is ready. */
void gs_sass_issue(gs_sass_builder *builder, const gs_sass_draft *draft);
/* Appends an instruction that uses no register, with exactly this stall. */
void gs_sass_issue_with_stall(gs_sass_builder *builder, gs_sass_word word, unsigned stall);
/* Makes the builder's own instructions finish by the time `cycles_later` have passed after the next one issues. */
void gs_sass_drain(gs_sass_builder *builder, unsigned cycles_later, bool includes_copies);
/* After an instruction that nothing falls through. */
void gs_sass_forget_copies(gs_sass_builder *builder);
/* Of the last instruction. */
void gs_sass_stall_at_least(gs_sass_builder *builder, unsigned cycles);
/* Replaces the control bits. The instruction raises no scoreboard. */
void gs_sass_set_control(gs_sass_word *word, unsigned stall, unsigned waits);
#endif
