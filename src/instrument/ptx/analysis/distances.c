/* Python's compilers, such as Triton, let a kernel reach one array by its distance from another. This pass finds the
 * addresses that are an argument plus such a distance: a number that is read whole, from memory or a parameter, and is
 * scaled by no more than an element's size. Only the sum can show whether it leads to an array's start. */
#include <string.h>

#include "instrument/ptx/analysis/passes.h"

enum { MOST_STEPS = 64, LARGEST_ELEMENT_BYTES = 16 };

typedef struct {
    const gs_unit *unit;
    gs_check *check;
    unsigned steps_left;
} distance_search;

static void search_sum(distance_search *search, const gs_ptx_operand *operand, int64_t scale);

static void search_product(distance_search *search, const gs_ptx_statement *writer, int64_t scale)
{
    const gs_ptx_operand *factor = gs_ptx_operand_at(writer, 2);
    if (factor->kind == GS_PTX_INTEGER && factor->value >= 0 && factor->value <= LARGEST_ELEMENT_BYTES)
        search_sum(search, gs_ptx_operand_at(writer, 1),
                   writer->facts->operation == GS_PTX_SHL ? scale << factor->value : scale * factor->value);
}

static void search_writer(distance_search *search, const gs_ptx_register *reg, size_t index, int64_t scale)
{
    const gs_unit *unit = search->unit;
    const gs_ptx_statement *writer = gs_statement_of(unit, index);
    gs_ptx_operation operation = gs_ptx_operation_of(writer);
    bool is_own_pointer = unit->values[reg->index].origin == search->check->value.origin;
    if (operation == GS_PTX_LOAD && !is_own_pointer && reg->bits >= 32 &&
        gs_ptx_dominates(&unit->flow, index, search->check->members.items[0].statement)) {
        /* A wide register is more likely to be the distance than a narrow one, which may be an index. */
        if (!search->check->distance || search->check->distance->bits < reg->bits) {
            search->check->distance = reg;
            search->check->distance_scale = scale;
        }
    } else if (operation == GS_PTX_MUL || operation == GS_PTX_SHL || operation == GS_PTX_MAD) {
        search_product(search, writer, scale);
    } else if (operation == GS_PTX_ADD || operation == GS_PTX_OR || operation == GS_PTX_MOV ||
               operation == GS_PTX_CVT || operation == GS_PTX_CVTA) {
        search_sum(search, gs_ptx_operand_at(writer, 1), scale);
        search_sum(search, gs_ptx_operand_at(writer, 2), scale);
    }
    if (operation == GS_PTX_MAD)
        search_sum(search, gs_ptx_operand_at(writer, 3), scale);
}

/* A pointer that a loop steps has the distance in its first value, so only the first step is followed round a loop. */
static void search_sum(distance_search *search, const gs_ptx_operand *operand, int64_t scale)
{
    if (operand->kind != GS_PTX_REGISTER || scale > LARGEST_ELEMENT_BYTES)
        return;
    const gs_ptx_usage *usage = &search->unit->flow.usage[operand->reg->index];
    for (size_t i = 0; i < usage->writers.count && search->steps_left; i++) {
        size_t index = usage->writers.items[i];
        const gs_ptx_operand *source = gs_ptx_operand_at(gs_statement_of(search->unit, index), 1);
        search->steps_left--;
        if (source->kind != GS_PTX_REGISTER || source->reg != operand->reg)
            search_writer(search, operand->reg, index, scale);
    }
}

static bool is_from_python(const gs_rewrite_state *twin, const gs_ptx_statement *statement)
{
    const char *file = statement->location ? gs_ptx_file_of(twin->module, statement->location) : NULL;
    const char *extension = file ? strrchr(file, '.') : NULL;
    return extension && strcmp(extension, ".py") == 0;
}

void gs_find_distances(gs_rewrite_state *twin, const gs_unit *unit)
{
    bool is_python = false;
    for (size_t i = 0; i < unit->function->statements.count && !is_python; i++)
        is_python = is_from_python(twin, gs_statement_of(unit, i));
    GS_EACH (gs_check *, check, unit->checks) {
        const gs_origin *origin = (*check)->value.origin;
        if (is_python && origin && origin->kind == GS_ORIGIN_ARGUMENT)
            search_sum(&(distance_search){unit, *check, MOST_STEPS}, (*check)->base, 1);
        twin->has_distances |= (*check)->distance != NULL;
    }
}
