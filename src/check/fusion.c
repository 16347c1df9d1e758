#include "check/fusion.h"

#include <string.h>

enum { MOST_COPIES = 8 };

static bool is_named(const gs_ptx_statement *statement, const char *name)
{
    return statement->kind == GS_PTX_INSTRUCTION && statement->facts->name && strcmp(statement->facts->name, name) == 0;
}

static bool is_floating(const gs_ptx_statement *statement)
{
    return gs_ptx_last_type(statement->text).family == 'f';
}

/* It ends in a multiplication by the reciprocal. */
static bool is_quick_division(const gs_ptx_statement *statement)
{
    return is_named(statement, "div") &&
           (gs_ptx_has_modifier(statement->text, ".approx") || gs_ptx_has_modifier(statement->text, ".full"));
}

bool gs_is_fusible_product(const gs_ptx_statement *statement)
{
    return is_quick_division(statement) || (gs_ptx_operation_of(statement) == GS_PTX_MUL && is_floating(statement) &&
                                            !gs_ptx_has_modifier(statement->text, ".rn"));
}

typedef struct {
    const gs_ptx_register *holders[MOST_COPIES];
    size_t count;
    size_t reads_left; /* of all the holders, in the whole function */
    bool is_read;
} product_copies;

static void note_read(const gs_ptx_operand *leaf, void *context)
{
    product_copies *copies = context;
    for (size_t i = 0; leaf->kind == GS_PTX_REGISTER && i < copies->count; i++)
        if (copies->holders[i] == leaf->reg) {
            copies->is_read = true;
            copies->reads_left -= copies->reads_left > 0;
        }
}

static void add_holder(const gs_unit *unit, const gs_ptx_statement *statement, product_copies *copies)
{
    const gs_ptx_operand *result = gs_ptx_operand_at(statement, 0);
    if (result->kind == GS_PTX_REGISTER && copies->count < MOST_COPIES) {
        copies->holders[copies->count++] = result->reg;
        copies->reads_left += unit->flow.usage[result->reg->index].read_count;
    }
}

size_t gs_last_fusible_use(const gs_unit *unit, size_t product)
{
    enum { FARTHEST = 4096 };
    product_copies copies = {0};
    size_t last = 0;
    add_holder(unit, gs_statement_of(unit, product), &copies);
    for (size_t i = product + 1; copies.reads_left && i < unit->flow.block_of[product]->end; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        gs_ptx_operation operation = gs_ptx_operation_of(statement);
        /* The search must not take quadratic time, so from here on any statement is taken for a use. */
        if (i - product > FARTHEST)
            return unit->flow.block_of[product]->end - 1;
        copies.is_read = false;
        for (size_t k = gs_ptx_destination(statement) ? 1 : 0;
             statement->kind == GS_PTX_INSTRUCTION && k < statement->operand_count; k++)
            gs_ptx_each_leaf(&statement->operands[k], note_read, &copies);
        if (copies.is_read && (operation == GS_PTX_MOV || operation == GS_PTX_NEG))
            add_holder(unit, statement, &copies);
        else if (copies.is_read && (operation == GS_PTX_ADD || operation == GS_PTX_SUB) && is_floating(statement))
            last = i;
    }
    return last;
}

bool gs_keeps_code_straight(const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (statement->guard || operation == GS_PTX_REM || is_named(statement, "div"))
        return !statement->guard && is_quick_division(statement);
    return operation > GS_PTX_OTHER && operation <= GS_PTX_STORE;
}

/* ptxas branches round a guarded access, unless it can work the guard out. */
bool gs_splits_code(const gs_unit *unit, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (!statement->guard || operation < GS_PTX_LOAD || operation > GS_PTX_ATOMIC)
        return false;
    const gs_ptx_statement *test = gs_ptx_sole_writer(&unit->flow, statement->guard, index);
    const gs_ptx_operand *tested = test && gs_ptx_operation_of(test) == GS_PTX_SETP ? gs_ptx_operand_at(test, 1) : NULL;
    return tested && tested->kind == GS_PTX_REGISTER && !gs_number_is_exact(unit->values[tested->reg->index].number);
}
