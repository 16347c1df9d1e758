#include "instrument/ptx/analysis/accesses.h"

#include <stdlib.h>
#include <string.h>

#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/value.h"

enum { MAX_WIDTH_BYTES = 32, MAX_OPERAND_BYTES = 1 << 30, USED_BYTES_VERSION = 83 };

static bool is_unused(const gs_unit *unit, const gs_ptx_operand *lane)
{
    return lane->kind != GS_PTX_REGISTER || !unit->flow.usage[lane->reg->index].read_count;
}

static const char used_bytes_pragma[] = "used_bytes_mask";

bool gs_is_used_bytes_pragma(const gs_ptx_statement *statement)
{
    return statement->kind == GS_PTX_DIRECTIVE && strstr(statement->text, used_bytes_pragma);
}

static uint64_t bytes_of_used_lanes(const gs_rewrite_state *twin, const gs_unit *unit, const gs_memory_access *access,
                                    size_t load)
{
    const gs_ptx_statement *instruction = gs_statement_of(unit, load);
    const gs_ptx_operand *lanes = gs_ptx_destination(instruction);
    if (!lanes || lanes->kind != GS_PTX_VECTOR || lanes->count != gs_ptx_lanes_of(instruction->text))
        return UINT64_MAX;
    uint32_t lane_bytes = access->width_bytes / lanes->count;
    /* Older PTX has no pragma to say that the last lane of a load from a variable is used only in part. */
    bool may_be_partial = twin->module->version < USED_BYTES_VERSION && access->value.may_be_variable;
    uint64_t mask = 0;
    for (uint32_t lane = 0; lane < lanes->count; lane++)
        if (!is_unused(unit, &lanes->items[lane]))
            mask |= ((UINT64_C(1) << (may_be_partial ? 1 : lane_bytes)) - 1) << lane * lane_bytes;
    return mask ? mask : 1;
}

/* The compiler reads three floats, or seven shorts, with one 16-byte load. */
static void drop_unused_bytes(const gs_rewrite_state *twin, const gs_unit *unit, gs_memory_access *access)
{
    gs_member *member = &access->bytes;
    size_t load = member->statement;
    uint64_t mask = bytes_of_used_lanes(twin, unit, access, load);
    if (load && gs_is_used_bytes_pragma(gs_statement_of(unit, load - 1)))
        mask = strtoull(strstr(gs_statement_of(unit, load - 1)->text, used_bytes_pragma) + strlen(used_bytes_pragma),
                        NULL, 0);
    mask &= (UINT64_C(1) << member->used_bytes) - 1;
    if (mask) {
        member->used_offset += __builtin_ctzll(mask);
        member->used_bytes = (uint32_t)(64 - __builtin_clzll(mask) - __builtin_ctzll(mask));
    }
}

static bool has_usual_address(gs_rewrite_state *twin, const gs_ptx_operand *address, gs_ptx_space space)
{
    const gs_ptx_operand *base = gs_ptx_item_at(address, 0);
    if (address->kind != GS_PTX_ADDRESS || address->count != 1 || address->suffix || base->suffix || base->prefix ||
        address->value < INT32_MIN || address->value > INT32_MAX)
        return false;
    if (base->kind == GS_PTX_REGISTER)
        return base->reg->bits == 64 || (base->reg->bits == 32 && gs_is_on_chip(space));
    return base->kind == GS_PTX_INTEGER || (base->kind == GS_PTX_VARIABLE && gs_variable_origin(twin, base->variable));
}

static gs_memory_access *add_access(gs_rewrite_state *twin, gs_unit *unit, size_t statement, gs_ptx_space space,
                                    gs_access kind)
{
    gs_note *note = &unit->notes[statement];
    if (!note->access_count++)
        note->first_access = (uint32_t)unit->accesses.count;
    gs_memory_access *access = GS_PUSH(twin->arena, unit->accesses);
    *access = (gs_memory_access){.bytes.statement = statement, .space = space, .kind = kind};
    return access;
}

static bool read_address(gs_rewrite_state *twin, const gs_unit *unit, gs_memory_access *access,
                         const gs_ptx_operand *address, uint32_t size_bytes)
{
    if (!has_usual_address(twin, address, access->space))
        return false;
    access->base = address->items;
    access->value = gs_value_of(twin, unit, address->items);
    access->bytes.offset = access->bytes.used_offset = address->value;
    access->bytes.used_bytes = size_bytes;
    return true;
}

static void list_plain_access(gs_rewrite_state *twin, gs_unit *unit, size_t statement)
{
    const gs_ptx_statement *instruction = gs_statement_of(unit, statement);
    gs_ptx_operation operation = gs_ptx_operation_of(instruction);
    if (operation != GS_PTX_LOAD && operation != GS_PTX_STORE && operation != GS_PTX_ATOMIC)
        return;
    gs_ptx_space space = gs_space_of_objects(gs_ptx_space_of(instruction->text));
    uint64_t offset = 0;
    if (space == GS_PTX_PARAM && (operation != GS_PTX_LOAD || gs_parameter_read_by(unit, statement, &offset)))
        return;
    gs_access writing = operation == GS_PTX_STORE ? GS_ACCESS_WRITE : GS_ACCESS_ATOMIC;
    gs_memory_access *access =
        add_access(twin, unit, statement, space, operation == GS_PTX_LOAD ? GS_ACCESS_READ : writing);
    uint32_t width = gs_ptx_last_type(instruction->text).bits / 8 * gs_ptx_lanes_of(instruction->text);
    access->width_bytes = width;
    if (!width || width > MAX_WIDTH_BYTES || space > GS_PTX_PARAM)
        return;
    const gs_ptx_operand *address = gs_ptx_operand_at(instruction, gs_address_position(instruction));
    if (read_address(twin, unit, access, address, width) && operation == GS_PTX_LOAD)
        drop_unused_bytes(twin, unit, access);
}

/* The compiler puts even a constant stride in a register. */
static void settle_count(const gs_unit *unit, gs_ptx_memory_operand *memory_operand)
{
    gs_value count = memory_operand->count ? unit->values[memory_operand->count->index] : (gs_value){0};
    if (count.kind == GS_NUMBER && gs_value_range_is_exact(count.range) &&
        gs_value_range_is_within(count.range, 0, 1 << 20))
        gs_ptx_fix_count(memory_operand, (uint32_t)count.range.low);
}

static void list_memory_operands(gs_rewrite_state *twin, gs_unit *unit, size_t statement)
{
    const gs_ptx_statement *instruction = gs_statement_of(unit, statement);
    gs_memory_operands found = {0};
    found.count = gs_ptx_memory_operands_of(instruction, found.items);
    if (!found.count)
        return;
    gs_memory_operands *memory_operands = memcpy(GS_NEW(twin->arena, gs_memory_operands, 1), &found, sizeof found);
    unit->notes[statement].memory_operands = memory_operands;
    for (size_t i = 0; i < memory_operands->count; i++) {
        gs_ptx_memory_operand *memory_operand = &memory_operands->items[i];
        settle_count(unit, memory_operand);
        if (!memory_operand->size_bytes && !memory_operand->count)
            continue;
        gs_memory_access *access =
            add_access(twin, unit, statement, gs_space_of_objects(memory_operand->space), memory_operand->access);
        access->memory_operand = memory_operand;
        access->width_bytes = memory_operand->alignment_bytes;
        uint32_t least_bytes = memory_operand->size_bytes ? (uint32_t)memory_operand->size_bytes : 1;
        if (memory_operand->size_bytes <= MAX_OPERAND_BYTES && access->space <= GS_PTX_SHARED)
            read_address(twin, unit, access, &instruction->operands[memory_operand->position], least_bytes);
    }
}

void gs_find_accesses(gs_rewrite_state *twin, gs_unit *unit)
{
    unit->notes = GS_NEW(twin->arena, gs_note, unit->function->statements.count);
    unit->accesses.count = 0;
    GS_EACH (gs_ptx_block *, block, unit->flow.order) {
        for (size_t statement = (*block)->first; statement < (*block)->end; statement++) {
            list_plain_access(twin, unit, statement);
            list_memory_operands(twin, unit, statement);
        }
    }
}
