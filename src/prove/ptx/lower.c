/* Makes a prover from a kernel: its functions, callees first, and their blocks, edges and loops. */
#include <stdlib.h>
#include <string.h>

#include "prove/ptx/lowering.h"
#include "ptx/idioms.h"

enum { MAX_STATEMENTS = 100000, MAX_CALL_DEPTH = 12, MAX_LOOP_DEPTH = 10, MAX_WORKING_BYTES = 256 << 20 };

typedef struct {
    bool is_lowered;
    uint32_t routine;
    unsigned height; /* the longest chain of calls below it */
} visited;

void gs_cannot_prove(gs_lowering *at, const char *reason)
{
    gs_fail(at->problem, "%s", reason);
    longjmp(at->on_refusal, 1);
}

/* For what rules out proofs, but not witnesses. */
static void make_partial(gs_lowering *at, const char *reason)
{
    if (!at->may_be_partial)
        gs_cannot_prove(at, reason);
    at->prover->is_partial = true;
}

const gs_ptx_function *gs_function_called(const gs_ptx_statement *call)
{
    const gs_ptx_operand *callee = gs_ptx_callee(call);
    if (callee->kind != GS_PTX_FUNCTION)
        return NULL;
    return callee->function->alias_of ? callee->function->alias_of : callee->function;
}

uint32_t gs_routine_called(gs_lowering *at)
{
    const gs_ptx_statement *call = gs_lowered_statement(at);
    const visited *callee = gs_string_map_get_at(&at->routines, gs_function_called(call));
    return callee && !gs_string_map_get_at(&at->calls_left_out, call) ? callee->routine : GS_NO_ROUTINE;
}

static const char *copy_of(gs_lowering *at, const char *text)
{
    gs_string_map_item *entry = gs_string_map_entry_at(&at->scratch, &at->files, text);
    if (!entry->value)
        entry->value = gs_arena_strndup(at->arena, text, strlen(text));
    return entry->value;
}

static gs_access access_of(const gs_ptx_statement *statement)
{
    switch (statement->facts->operation) {
    case GS_PTX_LOAD:
        return GS_ACCESS_READ;
    case GS_PTX_STORE:
        return GS_ACCESS_WRITE;
    case GS_PTX_ATOMIC:
        return GS_ACCESS_ATOMIC;
    default:
        return GS_ACCESS_NONE;
    }
}

static void add_obligation(gs_lowering *at)
{
    const gs_ptx_statement *statement = gs_lowered_statement(at);
    const gs_ptx_location *location = statement->location;
    while (location && location->inlined_at)
        location = location->inlined_at;
    const char *file = location ? gs_ptx_file_of(at->module, location) : NULL;
    gs_obligation obligation = {.function = at->function_name,
                                .statement = at->statement,
                                .file = file ? copy_of(at, file) : NULL,
                                .line = location ? location->line : 0,
                                .ptx_line = statement->ptx_line,
                                .access = access_of(statement)};
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    obligation.is_global =
        operation >= GS_PTX_LOAD && operation <= GS_PTX_ATOMIC && gs_ptx_space_of(statement->text) == GS_PTX_GLOBAL;
    obligation.is_source = gs_is_copy_of(statement, GS_OPERAND_PIECE);
    if (obligation.is_source || gs_is_copy_of(statement, GS_OPERAND_BOX))
        *GS_PUSH(at->arena, at->prover->obligations) = obligation;
    obligation.is_source = false;
    at->obligation_of[at->statement] = (uint32_t)at->prover->obligations.count;
    *GS_PUSH(at->arena, at->prover->obligations) = obligation;
}

static void survey_function(gs_lowering *at)
{
    const gs_ptx_function *function = at->function;
    at->first_register = (uint32_t)at->program->slot_bits.count;
    GS_EACH (gs_ptx_register *, reg, function->registers)
        gs_new_slot(at, (*reg)->bits);
    at->frame = NULL;
    GS_EACH (const gs_ptx_variable *, variable, function->declarations) {
        if (gs_is_frame(*variable) && at->frame)
            gs_cannot_prove(at, "one of its functions has several stack frames");
        at->frame = gs_is_frame(*variable) ? *variable : at->frame;
    }
    at->frame_slots.count = 0;
    size_t first_obligation = at->prover->obligations.count;
    at->obligation_of = GS_NEW(&at->scratch, uint32_t, function->statements.count);
    for (at->statement = 0; at->statement < function->statements.count; at->statement++) {
        uint64_t offset = 0;
        if (gs_lowered_statement(at)->kind != GS_PTX_INSTRUCTION)
            continue;
        if (gs_starts_slot(gs_lowered_statement(at), &offset))
            *GS_PUSH(&at->scratch, at->frame_slots) = offset;
        gs_find_passed_pieces(at);
        if (gs_is_obligation(at))
            add_obligation(at);
    }
    if (at->prover->obligations.count > first_obligation)
        *GS_PUSH(at->arena, at->prover->spans) = (gs_obligation_span){first_obligation, at->prover->obligations.count};
}

static void lower_instruction(gs_lowering *at)
{
    gs_ptx_operation operation = gs_lowered_statement(at)->facts->operation;
    at->block->instruction_count++;
    if (operation == GS_PTX_CALL)
        gs_lower_call(at);
    else if (operation == GS_PTX_LOAD || operation == GS_PTX_STORE || gs_is_obligation(at))
        gs_lower_memory(at);
    else if (!gs_lower_arithmetic(at))
        gs_forget_results(at);
}

static void add_edge(gs_lowering *at, const gs_ptx_block *from, const gs_ptx_block *to, gs_proof_source condition)
{
    if (to && to->order <= from->order && from->tree_first - to->tree_first >= to->tree_size)
        make_partial(at, "it has a loop with several entries");
    uint32_t first_block = at->program->routines.items[at->program->routines.count - 1].first_block;
    *GS_PUSH(at->arena, at->block->edges) = (gs_edge){to ? first_block + (uint32_t)to->order : GS_TO_CALLER, condition};
}

static void lower_edges(gs_lowering *at, const gs_ptx_block *block)
{
    const gs_ptx_statement *last = gs_ptx_last_instruction(&at->flow, block);
    gs_ptx_operation operation = last ? last->facts->operation : GS_PTX_OTHER;
    const gs_ptx_block *next =
        block->index + 1 < at->flow.blocks.count ? at->flow.blocks.items[block->index + 1] : NULL;
    bool jumps = operation == GS_PTX_BRANCH || operation == GS_PTX_INDEXED_BRANCH;
    if (!jumps && operation != GS_PTX_RETURN && operation != GS_PTX_EXIT && operation != GS_PTX_TRAP) {
        add_edge(at, block, next, gs_constant_source(1));
        return;
    }
    at->block->may_exit = operation == GS_PTX_EXIT;
    gs_proof_source guard = gs_guard_source(at, last);
    size_t first_target = last->guard && next;
    if (jumps && block->successors.count <= first_target)
        gs_cannot_prove(at, "it has a branch with no known target");
    for (size_t i = first_target; i < block->successors.count; i++)
        add_edge(at, block, block->successors.items[i], guard);
    if (operation == GS_PTX_RETURN)
        add_edge(at, block, NULL, guard);
    guard.is_negated = !guard.is_negated;
    if (last->guard)
        add_edge(at, block, next, guard);
}

/* An outer loop's header comes before an inner one's, so each block ends up marked with its innermost loop. */
static void mark_loops(gs_lowering *at, uint32_t first_block)
{
    gs_basic_block *blocks = at->program->blocks.items + first_block;
    GS_EACH (gs_ptx_block *, header, at->flow.order) {
        gs_basic_block *lowered = &blocks[(*header)->order];
        lowered->outer_loop = lowered->loop;
        if ((*header)->loop_depth > MAX_LOOP_DEPTH)
            make_partial(at, "its loops are nested too deeply");
        GS_EACH (gs_ptx_block *, member, (*header)->loop) {
            uint32_t index = first_block + (uint32_t)(*member)->order;
            blocks[(*member)->order].loop = first_block + (uint32_t)(*header)->order;
            lowered->last_block = index > lowered->last_block ? index : lowered->last_block;
        }
    }
}

static void lower_function(gs_lowering *at, const gs_ptx_function *function)
{
    gs_program *program = at->program;
    at->function = function;
    at->function_name = copy_of(at, function->name);
    at->flow = gs_ptx_flow_of(&at->scratch, function);
    uint32_t first_block = (uint32_t)program->blocks.count;
    *GS_PUSH(at->arena, program->routines) = (gs_routine){.first_block = first_block,
                                                          .end_block = first_block + (uint32_t)at->flow.order.count,
                                                          .first_slot = (uint32_t)program->slot_bits.count};
    survey_function(at);
    GS_EACH (gs_ptx_block *, block, at->flow.order) {
        at->block = GS_PUSH(at->arena, program->blocks);
        at->block->loop = GS_NO_LOOP;
        for (at->statement = (*block)->first; at->statement < (*block)->end; at->statement++)
            if (gs_lowered_statement(at)->kind == GS_PTX_INSTRUCTION)
                lower_instruction(at);
        lower_edges(at, *block);
    }
    mark_loops(at, first_block);
    program->routines.items[program->routines.count - 1].end_slot = (uint32_t)program->slot_bits.count;
}

/* Of the driver's functions, these two leave objects as they are. */
static bool is_harmless(const gs_ptx_function *external)
{
    return strcmp(external->name, "vprintf") == 0 || strcmp(external->name, "__assertfail") == 0;
}

/* Returns why a call that far down cannot be followed, or NULL. A proof recurses at each call, so the limit holds
 * for every call path to a function. */
static const char *obstacle_to_call(const gs_lowering *at, const gs_ptx_function *callee, unsigned depth)
{
    if (!callee)
        return "it calls through a function pointer or a virtual function";
    if (callee->has_body ? callee->is_kernel : !is_harmless(callee))
        return "it calls malloc, free, or a function of another module";
    const visited *known = gs_string_map_get_at(&at->routines, callee);
    bool is_too_deep = (known && !known->is_lowered) || depth + (known ? known->height : 0) > MAX_CALL_DEPTH;
    return callee->has_body && is_too_deep ? "its calls are recursive, or nested too deeply" : NULL;
}

static bool can_callees_exit(const gs_ptx_module *module)
{
    GS_EACH (gs_ptx_function *, function, module->functions)
        for (size_t i = 0; !(*function)->is_kernel && i < (*function)->statements.count; i++)
            if (gs_ptx_operation_of(&(*function)->statements.items[i]) == GS_PTX_EXIT)
                return true;
    return false;
}

/* A witness may go on past such a call only if it is sure to return. */
static void leave_out(gs_lowering *at, const gs_ptx_statement *call, const char *reason)
{
    if (at->may_be_partial && !at->calls_left_out.count && can_callees_exit(at->module))
        gs_cannot_prove(at, reason);
    make_partial(at, reason);
    gs_string_map_add_address(&at->scratch, &at->calls_left_out, call);
}

/* Returns the function's height. */
static unsigned visit(gs_lowering *at, const gs_ptx_function *function, unsigned depth)
{
    const visited *known = gs_string_map_get_at(&at->routines, function);
    if (known)
        return known->height;
    at->statement_count += function->statements.count;
    if (at->statement_count > MAX_STATEMENTS)
        gs_cannot_prove(at, "it is too large");
    visited *own = GS_NEW(&at->scratch, visited, 1);
    gs_string_map_entry_at(&at->scratch, &at->routines, function)->value = own;
    GS_EACH (const gs_ptx_statement, statement, function->statements) {
        if (gs_ptx_operation_of(statement) != GS_PTX_CALL)
            continue;
        const gs_ptx_function *callee = gs_function_called(statement);
        const char *obstacle = obstacle_to_call(at, callee, depth + 1);
        if (obstacle)
            leave_out(at, statement, obstacle);
        unsigned height = !obstacle && callee->has_body ? 1 + visit(at, callee, depth + 1) : 0;
        own->height = height > own->height ? height : own->height;
    }
    own->is_lowered = true;
    own->routine = (uint32_t)at->program->routines.count;
    lower_function(at, function);
    return own->height;
}

/* With these, the grid or block that runs need not be the one that the launch names. */
static void read_tunings(gs_lowering *at, const gs_ptx_function *kernel)
{
    GS_EACH (const gs_ptx_tuning, tuning, kernel->tunings) {
        if (strcmp(tuning->name, ".blocksareclusters") == 0)
            gs_cannot_prove(at, "its grid is counted in clusters");
        char *next = (char *)tuning->arguments;
        for (size_t axis = 0; axis < 3 && strcmp(tuning->name, ".reqntid") == 0; axis++) {
            uint32_t threads = (uint32_t)strtoul(next + strspn(next, ", "), &next, 0);
            at->program->required_block[axis] = threads ? threads : 1;
        }
    }
}

static bool try_lowering(gs_lowering *at, const gs_ptx_function *kernel)
{
    at->arena->on_exhausted = at->scratch.on_exhausted = &at->on_exhausted;
    if (setjmp(at->on_refusal))
        return false;
    if (setjmp(at->on_exhausted))
        return gs_fail(at->problem, "it is too large");
    at->program = at->prover->program = GS_NEW(at->arena, gs_program, 1);
    read_tunings(at, kernel);
    visit(at, kernel, 0);
    gs_slice(at->prover, &at->scratch);
    if (gs_prover_value_count(at->prover) > GS_MAX_LAUNCH_VALUES)
        make_partial(at, "its addresses depend on too many arguments");
    return true;
}

static gs_prover *make_prover(const gs_ptx_module *module, const char *kernel, bool may_be_partial, gs_problem *problem)
{
    const gs_ptx_function *function = gs_string_map_get(&module->function_by_name, kernel, strlen(kernel));
    if (!function || !function->is_kernel || !function->has_body || module->address_bits != 64) {
        gs_fail(problem, "its module has no 64-bit PTX for it");
        return NULL;
    }
    gs_prover *prover = calloc(1, sizeof *prover);
    if (!prover) {
        gs_fail(problem, "host memory ran out");
        return NULL;
    }
    gs_lowering at = {.module = module, .prover = prover, .arena = &prover->arena, .problem = problem};
    at.may_be_partial = may_be_partial;
    at.scratch.limit_bytes = prover->arena.limit_bytes = MAX_WORKING_BYTES;
    bool is_made = try_lowering(&at, function);
    gs_arena_release(&at.scratch);
    prover->arena.on_exhausted = NULL;
    if (!is_made)
        gs_prover_release(prover);
    return is_made ? prover : NULL;
}

gs_prover *gs_prover_make(const gs_ptx_module *module, const char *kernel, gs_problem *problem)
{
    return make_prover(module, kernel, false, problem);
}

gs_prover *gs_prover_make_any(const gs_ptx_module *module, const char *kernel, gs_problem *problem)
{
    return make_prover(module, kernel, true, problem);
}

void gs_prover_release(gs_prover *prover)
{
    if (prover)
        gs_arena_release(&prover->arena);
    free(prover);
}
