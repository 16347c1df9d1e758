#include "ptx/demand.h"

/* What the rest of a block does with the value in a register. */
typedef struct {
    const gs_ptx_block *block; /* the entry is stale for any other */
    gs_ptx_need need;
    size_t stretch; /* of straight-line code, in which it is needed */
} wish;

typedef struct {
    gs_ptx_demand demand;
    wish *wishes; /* by register */
    const gs_ptx_block **written_in;
    const gs_ptx_block *block;
    size_t stretch;
    gs_ptx_need need; /* of the present statement */
} demand_search;

/* Arithmetic that ptxas turns into code with a branch. */
static bool has_slow_path(const gs_ptx_statement *statement)
{
    if (gs_ptx_is_named(statement, "div") || gs_ptx_is_named(statement, "sqrt") || gs_ptx_is_named(statement, "rcp"))
        return !gs_ptx_has_modifier(statement->text, ".approx") && !gs_ptx_has_modifier(statement->text, ".full");
    return (gs_ptx_is_named(statement, "rem") ||
            (gs_ptx_is_named(statement, "rsqrt") && !gs_ptx_has_modifier(statement->text, ".ftz"))) &&
           gs_ptx_last_type(statement->text).bits == 64;
}

static bool is_named_among(const gs_ptx_statement *statement, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (gs_ptx_is_named(statement, names[i]))
            return true;
    return false;
}

static bool computes_alone(const gs_ptx_statement *statement)
{
    static const char *const others[] = {"copysign", "cos", "ex2", "lg2",  "prmt", "rcp",
                                         "rsqrt",    "shf", "sin", "sqrt", "tanh"};
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    return (operation > GS_PTX_OTHER && operation <= GS_PTX_ISSPACEP) ||
           (!statement->guard && is_named_among(statement, others, GS_COUNT_OF(others)));
}

bool gs_ptx_is_pure(const gs_ptx_statement *statement)
{
    static const char *const bitwise[] = {"bfi", "brev", "lop3"};
    return (computes_alone(statement) || is_named_among(statement, bitwise, GS_COUNT_OF(bitwise))) &&
           !gs_ptx_has_modifier(statement->text, ".cc");
}

static bool only_computes(const gs_ptx_statement *statement)
{
    static const char *const others[] = {"shfl", "tex", "vote"};
    return computes_alone(statement) || (!statement->guard && is_named_among(statement, others, GS_COUNT_OF(others)));
}

bool gs_ptx_keeps_code_straight(const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (statement->kind != GS_PTX_INSTRUCTION)
        return true;
    if (only_computes(statement))
        return !has_slow_path(statement);
    return !statement->guard && ((operation >= GS_PTX_LOAD && operation <= GS_PTX_ATOMIC) ||
                                 gs_ptx_is_named(statement, "bar") || gs_ptx_is_named(statement, "barrier"));
}

bool gs_ptx_may_be_live(const gs_ptx_demand *demand, const gs_ptx_block *block, const gs_ptx_register *reg)
{
    size_t read_from = demand->read_from[reg->index];
    return read_from > block->order + 1 || (read_from && block->loop_depth);
}

static void note_foreign_read(const gs_ptx_operand *leaf, void *context)
{
    demand_search *at = context;
    if (leaf->kind == GS_PTX_REGISTER && at->written_in[leaf->reg->index] != at->block)
        at->demand.read_from[leaf->reg->index] = at->block->order + 1;
}

static void note_own_write(const gs_ptx_operand *leaf, void *context)
{
    demand_search *at = context;
    if (leaf->kind == GS_PTX_REGISTER)
        at->written_in[leaf->reg->index] = at->block;
}

static void each_input(const gs_ptx_statement *statement, gs_ptx_leaf_visitor *visit, demand_search *at)
{
    gs_ptx_each_read(statement, visit, at);
    if (statement->guard)
        visit(&(gs_ptx_operand){.kind = GS_PTX_REGISTER, .reg = statement->guard}, at);
    /* wgmma adds to its result. */
    if (gs_ptx_destination(statement) && gs_ptx_is_named(statement, "wgmma"))
        gs_ptx_each_leaf(gs_ptx_destination(statement), visit, at);
}

static void find_foreign_reads(demand_search *at, const gs_ptx_flow *flow)
{
    GS_EACH (gs_ptx_block *, block, flow->order) {
        at->block = *block;
        for (size_t i = at->block->first; i < at->block->end; i++) {
            const gs_ptx_statement *statement = &flow->function->statements.items[i];
            each_input(statement, note_foreign_read, at);
            if (gs_ptx_destination(statement) && !statement->guard)
                gs_ptx_each_leaf(gs_ptx_destination(statement), note_own_write, at);
        }
    }
}

static gs_ptx_need need_of(const demand_search *at, const gs_ptx_register *reg)
{
    const wish *known = &at->wishes[reg->index];
    if (known->block != at->block)
        return gs_ptx_may_be_live(&at->demand, at->block, reg) ? GS_PTX_NEEDED_LATER : GS_PTX_UNNEEDED;
    return known->need == GS_PTX_NEEDED_HERE && known->stretch != at->stretch ? GS_PTX_NEEDED_LATER : known->need;
}

static void gather_need(const gs_ptx_operand *leaf, void *context)
{
    demand_search *at = context;
    if (leaf->kind == GS_PTX_REGISTER && at->need < need_of(at, leaf->reg))
        at->need = need_of(at, leaf->reg);
}

static void end_need(const gs_ptx_operand *leaf, void *context)
{
    demand_search *at = context;
    if (leaf->kind == GS_PTX_REGISTER)
        at->wishes[leaf->reg->index] = (wish){at->block, GS_PTX_UNNEEDED, at->stretch};
}

static void pass_need_on(const gs_ptx_operand *leaf, void *context)
{
    demand_search *at = context;
    if (leaf->kind == GS_PTX_REGISTER && need_of(at, leaf->reg) < at->need)
        at->wishes[leaf->reg->index] = (wish){at->block, at->need, at->stretch};
}

static gs_ptx_need step_back_over(demand_search *at, const gs_ptx_statement *statement)
{
    const gs_ptx_operand *result = gs_ptx_destination(statement);
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    at->stretch += !gs_ptx_keeps_code_straight(statement);
    at->need = only_computes(statement) ? GS_PTX_UNNEEDED : GS_PTX_NEEDED_LATER;
    /* ptxas can keep the stack in registers, and then makes no store. */
    bool is_to_stack = operation == GS_PTX_STORE && gs_ptx_space_of(statement->text) == GS_PTX_LOCAL;
    if (!result && !is_to_stack && (!statement->guard || operation == GS_PTX_BRANCH))
        at->need = GS_PTX_NEEDED_HERE;
    if (result)
        gs_ptx_each_leaf(result, gather_need, at);
    /* All threads must take part in a shuffle, so it cannot move into a branch. */
    if (at->need && !statement->guard &&
        (operation == GS_PTX_ATOMIC || gs_ptx_is_named(statement, "shfl") || gs_ptx_is_named(statement, "vote")))
        at->need = GS_PTX_NEEDED_HERE;
    if (result && !statement->guard)
        gs_ptx_each_leaf(result, end_need, at);
    each_input(statement, pass_need_on, at);
    return at->need;
}

gs_ptx_demand gs_ptx_demand_of(gs_arena *arena, const gs_ptx_flow *flow)
{
    const gs_ptx_function *function = flow->function;
    size_t registers = function->registers.count;
    demand_search at = {{GS_NEW(arena, uint8_t, function->statements.count), GS_NEW(arena, size_t, registers)},
                        GS_NEW(arena, wish, registers),
                        .written_in = GS_NEW(arena, const gs_ptx_block *, registers)};
    find_foreign_reads(&at, flow);
    /* The caller reads a result that is passed in a register. */
    GS_EACH (gs_ptx_register *, reg, function->registers)
        GS_EACH (const gs_ptx_variable *, result, function->results)
            if ((*reg)->declaration == *result)
                at.demand.read_from[(*reg)->index] = SIZE_MAX;
    GS_EACH (gs_ptx_block *, block, flow->order) {
        at.block = *block;
        for (size_t i = at.block->end; i-- > at.block->first;)
            if (function->statements.items[i].kind == GS_PTX_INSTRUCTION)
                at.demand.needs[i] = step_back_over(&at, &function->statements.items[i]);
    }
    return at.demand;
}
