#include "ptx/idioms.h"

#include <string.h>

enum { MAX_CHAIN = 16 };

bool gs_is_frame(const gs_ptx_variable *variable)
{
    static const char name[] = "__local_depot";
    return variable->space == GS_PTX_LOCAL && strncmp(variable->name, name, strlen(name)) == 0;
}

bool gs_starts_slot(const gs_ptx_statement *statement, uint64_t *offset)
{
    if (statement->kind != GS_PTX_INSTRUCTION || strcmp(statement->text, "add.u64") != 0)
        return false;
    const gs_ptx_operand *frame = gs_ptx_operand_at(statement, 1);
    const gs_ptx_operand *distance = gs_ptx_operand_at(statement, 2);
    *offset = (uint64_t)distance->value;
    return frame->kind == GS_PTX_REGISTER && distance->kind == GS_PTX_INTEGER &&
           (strcmp(frame->reg->name, "%SP") == 0 || strcmp(frame->reg->name, "%SPL") == 0);
}

const gs_ptx_variable *gs_ptx_variable_at(const gs_ptx_flow *flow, size_t use, const gs_ptx_operand *address,
                                          uint64_t *offset)
{
    const gs_ptx_operand *base = gs_ptx_item_at(address, 0);
    *offset = (uint64_t)address->value;
    for (int steps = 0; base->kind == GS_PTX_REGISTER && steps < MAX_CHAIN; steps++) {
        const gs_ptx_statement *writer = gs_ptx_sole_writer(flow, base->reg, use);
        if (!writer)
            return NULL;
        if (writer->facts->operation == GS_PTX_ADD && gs_ptx_operand_at(writer, 2)->kind == GS_PTX_INTEGER)
            *offset += (uint64_t)writer->operands[2].value;
        else if (writer->facts->operation != GS_PTX_MOV)
            return NULL;
        base = gs_ptx_operand_at(writer, 1);
        use = (size_t)(writer - flow->function->statements.items);
    }
    *offset += (uint64_t)base->value;
    return base->kind == GS_PTX_VARIABLE ? base->variable : NULL;
}

/* The block's last instruction before `use` that writes the register, or NULL. */
static const gs_ptx_statement *last_writer(const gs_ptx_flow *flow, const gs_ptx_register *reg, size_t use)
{
    const gs_ptx_statement *last = NULL;
    GS_EACH (const size_t, writer, flow->usage[reg->index].writers) {
        const gs_ptx_statement *each = &flow->function->statements.items[*writer];
        if (*writer >= flow->block_of[use]->first && *writer < use && (!last || each > last))
            last = each;
    }
    return last;
}

/* The register that the instruction reads at that position, if it still has the same value at `until`; else NULL. */
static const gs_ptx_register *lasting_source(const gs_ptx_flow *flow, const gs_ptx_statement *reader, size_t position,
                                             size_t until)
{
    const gs_ptx_operand *source = gs_ptx_operand_at(reader, position);
    if (reader->guard || source->kind != GS_PTX_REGISTER || source->prefix || source->suffix)
        return NULL;
    const gs_ptx_statement *writer = last_writer(flow, source->reg, until);
    return !writer || writer < reader ? source->reg : NULL;
}

static bool takes_index(const gs_ptx_flow *flow, const gs_ptx_statement *product, size_t until, gs_ptx_element *element)
{
    const gs_ptx_operand *scale = gs_ptx_operand_at(product, 2);
    element->index = lasting_source(flow, product, 1, until);
    element->scale = (uint32_t)scale->value;
    return element->array && element->index && gs_ptx_has_modifier(product->text, ".wide") &&
           gs_ptx_last_type(product->text).bits == 32 && scale->kind == GS_PTX_INTEGER && !scale->prefix &&
           scale->value > 0 && scale->value <= INT32_MAX;
}

bool gs_ptx_find_element(const gs_ptx_flow *flow, const gs_ptx_register *address, size_t use, size_t until,
                         gs_ptx_element *element)
{
    const gs_ptx_statement *sum = last_writer(flow, address, use);
    if (sum && sum->facts->operation == GS_PTX_MAD) {
        element->array = lasting_source(flow, sum, 3, until);
        return takes_index(flow, sum, until, element);
    }
    const gs_ptx_register *offset =
        sum && strcmp(sum->text, "add.s64") == 0 ? lasting_source(flow, sum, 2, until) : NULL;
    const gs_ptx_statement *product = offset ? last_writer(flow, offset, until) : NULL;
    element->array = product ? lasting_source(flow, sum, 1, until) : NULL;
    return product && product->facts->operation == GS_PTX_MUL && takes_index(flow, product, until, element);
}

const gs_ptx_operand *gs_ptx_magnitude_of(const gs_ptx_flow *flow, const gs_ptx_register *reg, size_t use)
{
    const gs_ptx_statement *writer = last_writer(flow, reg, use);
    bool is_magnitude = writer && gs_ptx_is_named(writer, "abs") && gs_ptx_has_modifier(writer->text, ".f32");
    return is_magnitude && lasting_source(flow, writer, 1, use) ? &writer->operands[1] : NULL;
}
