#include "ptx/ir.h"

#include <string.h>

static const gs_ptx_operand missing = {.kind = GS_PTX_NAME, .name = "_"};

const gs_ptx_operand *gs_ptx_operand_at(const gs_ptx_statement *statement, size_t index)
{
    return index < statement->operand_count ? &statement->operands[index] : &missing;
}

bool gs_ptx_has_items(const gs_ptx_operand *operand)
{
    return operand->kind >= GS_PTX_ADDRESS;
}

const gs_ptx_operand *gs_ptx_item_at(const gs_ptx_operand *operand, size_t index)
{
    return gs_ptx_has_items(operand) && index < operand->count ? &operand->items[index] : &missing;
}

void gs_ptx_each_leaf(const gs_ptx_operand *operand, gs_ptx_leaf_visitor *visit, void *context)
{
    if (!gs_ptx_has_items(operand)) {
        visit(operand, context);
        return;
    }
    for (size_t i = 0; i < operand->count; i++)
        gs_ptx_each_leaf(&operand->items[i], visit, context);
}

gs_ptx_operation gs_ptx_operation_of(const gs_ptx_statement *statement)
{
    return statement->kind == GS_PTX_INSTRUCTION ? statement->facts->operation : GS_PTX_OTHER;
}

const gs_ptx_operand *gs_ptx_destination(const gs_ptx_statement *statement)
{
    if (statement->kind != GS_PTX_INSTRUCTION || !statement->operand_count || statement->facts->has_no_result)
        return NULL;
    const gs_ptx_operand *first = &statement->operands[0];
    if (statement->facts->operation == GS_PTX_CALL)
        return first->kind == GS_PTX_LIST ? first : NULL;
    return first->kind == GS_PTX_ADDRESS ? NULL : first;
}

const gs_ptx_operand *gs_ptx_callee(const gs_ptx_statement *call)
{
    return gs_ptx_operand_at(call, gs_ptx_destination(call) ? 1 : 0);
}

const char *gs_ptx_file_of(const gs_ptx_module *module, const gs_ptx_location *location)
{
    return gs_string_map_get(&module->file_by_number, &location->file, sizeof location->file);
}

const char *gs_ptx_inlined_function_of(const gs_ptx_module *module, const gs_ptx_location *location)
{
    const char *label = location->function_label;
    const size_t *start = label ? gs_string_map_get(&module->debug_string_offsets, label, strlen(label)) : NULL;
    if (!start || *start + location->function_offset >= module->debug_strings.count)
        return NULL;
    return module->debug_strings.items + *start + location->function_offset;
}

void gs_ptx_each_read(const gs_ptx_statement *statement, gs_ptx_leaf_visitor *visit, void *context)
{
    for (size_t i = gs_ptx_destination(statement) ? 1 : 0;
         statement->kind == GS_PTX_INSTRUCTION && i < statement->operand_count; i++)
        gs_ptx_each_leaf(&statement->operands[i], visit, context);
}

typedef struct {
    const gs_ptx_register *reg;
    bool is_found;
} search;

static void look_at(const gs_ptx_operand *leaf, void *context)
{
    search *wanted = context;
    wanted->is_found |= leaf->kind == GS_PTX_REGISTER && leaf->reg == wanted->reg;
}

bool gs_ptx_reads(const gs_ptx_statement *statement, const gs_ptx_register *reg)
{
    search wanted = {reg, statement->guard == reg};
    if (statement->kind == GS_PTX_INSTRUCTION)
        gs_ptx_each_read(statement, look_at, &wanted);
    return wanted.is_found;
}

bool gs_ptx_is_named(const gs_ptx_statement *statement, const char *name)
{
    size_t length = strlen(name);
    return statement->kind == GS_PTX_INSTRUCTION && strncmp(statement->text, name, length) == 0 &&
           statement->text[length] == '.';
}
