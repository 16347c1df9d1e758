/* lowering.h: the state of turning PTX into a gs_program. Each register is a slot, and so is each piece of a
 * parameter that passes between functions. */
#ifndef GS_PROVE_PTX_LOWERING_H
#define GS_PROVE_PTX_LOWERING_H
#include "prove/program.h"
#include "ptx/flow.h"
#include "ptx/memory_operands.h"

#define GS_NO_ROUTINE UINT32_MAX

typedef struct {
    int64_t offset;
    uint32_t bits, slot;
    bool is_stored;
} gs_piece;

typedef struct {
    GS_VECTOR(gs_piece) pieces;
    bool is_untracked; /* its bytes may change other than piece by piece, or it has too many pieces */
} gs_passed;

typedef struct {
    const gs_ptx_module *module;
    gs_prover *prover;
    gs_program *program;
    gs_arena *arena; /* the prover's */
    gs_arena scratch;
    gs_problem *problem;
    jmp_buf on_refusal, on_exhausted;
    gs_string_map routines, objects, passed, files, calls_left_out;
    size_t statement_count;
    bool may_be_partial;

    /* Inside a function. */
    const gs_ptx_function *function;
    const char *function_name; /* the prover's copy */
    gs_ptx_flow flow;
    uint32_t first_register;
    GS_VECTOR(uint64_t) frame_slots; /* where they start */
    const gs_ptx_variable *frame;
    uint32_t *obligation_of; /* by statement */
    gs_basic_block *block;
    size_t statement;
} gs_lowering;

static inline const gs_ptx_statement *gs_lowered_statement(const gs_lowering *at)
{
    return &at->function->statements.items[at->statement];
}

static inline gs_proof_source gs_constant_source(int64_t constant)
{
    return (gs_proof_source){.kind = GS_FROM_CONSTANT, .constant = constant};
}

static inline gs_proof_source gs_slot_source(uint32_t slot)
{
    return (gs_proof_source){.kind = GS_FROM_SLOT, .index = slot};
}

/* lower.c */
_Noreturn void gs_cannot_prove(gs_lowering *at, const char *reason);
/* The function that the call names, or NULL for a call through a pointer. */
const gs_ptx_function *gs_function_called(const gs_ptx_statement *call);
/* The routine that the present statement calls, or GS_NO_ROUTINE if the call is left out. */
uint32_t gs_routine_called(gs_lowering *at);

/* operand.c */
uint32_t gs_new_slot(gs_lowering *at, uint32_t bits);
/* The slot of a plain register, else GS_NO_SLOT. */
uint32_t gs_slot_of(const gs_lowering *at, const gs_ptx_operand *operand);
gs_proof_source gs_number_source(gs_lowering *at, const gs_ptx_operand *operand, uint32_t bits);
gs_proof_source gs_truth_source(const gs_lowering *at, const gs_ptx_operand *operand);
gs_proof_source gs_guard_source(const gs_lowering *at, const gs_ptx_statement *statement);
gs_proof_source gs_object_source(gs_lowering *at, const gs_ptx_variable *variable, uint64_t offset,
                                 uint64_t size_bytes);
/* Adds the operation with a new slot of that width as its result. */
gs_proof_source gs_lower_step(gs_lowering *at, uint32_t result_bits, gs_operation operation);
/* Gives the value to a register of the statement's destination, under its guard. */
void gs_lower_result(gs_lowering *at, uint32_t slot, gs_proof_source value);
void gs_forget_results(gs_lowering *at);

/* arithmetic.c: returns false, with no result written, for what it does not model. */
bool gs_lower_arithmetic(gs_lowering *at);

/* memory.c */
void gs_find_passed_pieces(gs_lowering *at);
bool gs_is_obligation(const gs_lowering *at);
/* Whether its first memory operand is of that kind: a box for a tensor copy, and a piece for a cp.async. */
bool gs_is_copy_of(const gs_ptx_statement *statement, gs_ptx_memory_operand_kind kind);
void gs_lower_memory(gs_lowering *at);
void gs_lower_call(gs_lowering *at);
#endif
