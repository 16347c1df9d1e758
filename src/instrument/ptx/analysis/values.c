/* Gives each register one value that holds wherever it is read, by repeating the transfers until nothing changes.
 * Compilers write most registers just once, so little is lost by ignoring the order of writes. */
#include <string.h>

#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/transfer.h"

/* A range that keeps growing belongs to a loop's counter. A value that keeps changing is given up. */
enum { CHANGES_BEFORE_WIDENING = 4, CHANGES_BEFORE_GIVING_UP = 64 };

/* Compilers' code settles in a few rounds for each level of loops. */
enum { USUAL_ROUNDS = 200, MAX_VISITS = 20000000 };

typedef struct {
    gs_rewrite_state *twin;
    gs_unit *unit;
    size_t statement;
    uint8_t *changes; /* by register */
    bool changed;
} sweep;

static void update(const gs_ptx_operand *result, void *context)
{
    sweep *at = context;
    if (result->kind != GS_PTX_REGISTER || result->reg->bits == 1)
        return;
    uint32_t index = result->reg->index;
    gs_value *known = &at->unit->values[index];
    uint8_t *changes = &at->changes[index];
    if (*changes > CHANGES_BEFORE_GIVING_UP)
        return;
    gs_value value = gs_transfer(at->twin, at->unit, at->statement, result).value;
    bool accumulates = at->unit->flow.usage[index].writers.count > 1;
    if (accumulates)
        value = gs_join_values(*known, value);
    if (gs_same_value(known, &value))
        return;
    if (accumulates && *changes >= CHANGES_BEFORE_WIDENING)
        value.range = (gs_value_range){.known_bits = value.range.known_bits, .residue = value.range.residue};
    if (++*changes > CHANGES_BEFORE_GIVING_UP)
        value = (gs_value){.kind = GS_LOST, .difference = GS_ANY_DIFFERENCE, .masked_widths = GS_ANY_WORD};
    *known = value;
    at->changed = true;
}

static const gs_value *address_in(const gs_unit *unit, const gs_ptx_operand *operand)
{
    bool has_register = operand->kind == GS_PTX_ADDRESS && operand->count == 1 &&
                        operand->items->kind == GS_PTX_REGISTER && operand->items->reg->bits == 64;
    return has_register ? &unit->values[operand->items->reg->index] : NULL;
}

/* This looks at each round's values, since a pointer that a loop moves by an argument is lost in the second. */
static void note_accesses(sweep *at, const gs_ptx_statement *statement)
{
    for (size_t i = 0; i < statement->operand_count; i++) {
        const gs_value *address = address_in(at->unit, &statement->operands[i]);
        if (!address || address->kind != GS_FIXED || address->origin->kind != GS_ORIGIN_ARGUMENT ||
            address->origin->is_accessed)
            continue;
        address->origin->is_accessed = true;
        at->unit->is_stale |= at->twin->trusts_accesses;
    }
}

/* No instruction of this function writes a .reg parameter, so none can give it bounds. */
static void seed_register_parameters(sweep *at)
{
    const gs_ptx_function *function = at->unit->function;
    GS_EACH (const gs_ptx_variable *, parameter, function->parameters) {
        if ((*parameter)->space != GS_PTX_REG)
            continue;
        GS_EACH (gs_ptx_register *, reg, function->registers)
            if ((*reg)->declaration == *parameter) {
                at->unit->values[(*reg)->index] = (gs_value){.kind = GS_LOST};
                at->changes[(*reg)->index] = UINT8_MAX;
            }
    }
}

static void settle(gs_rewrite_state *twin, gs_unit *unit)
{
    size_t count = unit->function->registers.count;
    if (!unit->values)
        unit->values = GS_NEW(twin->arena, gs_value, count + 1);
    memset(unit->values, 0, count * sizeof *unit->values);
    sweep at = {.twin = twin, .unit = unit, .changes = GS_NEW(twin->arena, uint8_t, count), .changed = true};
    seed_register_parameters(&at);
    for (uint64_t round = 1; at.changed; round++) {
        if (round > USUAL_ROUNDS && round * unit->function->statements.count > MAX_VISITS)
            gs_refuse(twin, "its pointers take too long to trace");
        at.changed = false;
        GS_EACH (gs_ptx_block *, block, unit->flow.order)
            for (at.statement = (*block)->first; at.statement < (*block)->end; at.statement++) {
                note_accesses(&at, gs_statement_of(unit, at.statement));
                const gs_ptx_operand *destination = gs_ptx_destination(gs_statement_of(unit, at.statement));
                if (destination)
                    gs_ptx_each_leaf(destination, update, &at);
            }
    }
}

/* Variables lie side by side, so the end of one can equal the start of the next. Once a test has found two pointers
 * equal, the compiler may use either for both. */
static bool distrust_if_at_end(const gs_value *pointer, const gs_value *other)
{
    gs_origin *origin = pointer->origin;
    if (pointer->kind != GS_FIXED || origin->kind == GS_ORIGIN_ARGUMENT || origin->is_unreliable ||
        !gs_may_be_pointer(other) || other->origin == origin)
        return false;
    int64_t last = origin->size_bytes ? (int64_t)origin->size_bytes - 1 : 0;
    origin->is_unreliable = !gs_value_range_is_within(pointer->range, 0, last);
    return origin->is_unreliable;
}

static bool distrust_compared_ends(gs_rewrite_state *twin, const gs_unit *unit)
{
    bool found = false;
    GS_EACH (const gs_ptx_statement, statement, unit->function->statements) {
        if (gs_ptx_operation_of(statement) != GS_PTX_SETP ||
            !(gs_ptx_has_modifier(statement->text, ".eq") || gs_ptx_has_modifier(statement->text, ".ne")))
            continue;
        gs_value a = gs_value_of(twin, unit, gs_ptx_operand_at(statement, 1));
        gs_value b = gs_value_of(twin, unit, gs_ptx_operand_at(statement, 2));
        found |= distrust_if_at_end(&a, &b);
        found |= distrust_if_at_end(&b, &a);
    }
    return found;
}

static void find_slots(gs_rewrite_state *twin, gs_unit *unit)
{
    unit->slot_offsets.count = 0;
    GS_EACH (const gs_ptx_statement, statement, unit->function->statements) {
        uint64_t offset = 0;
        if (gs_starts_slot(statement, &offset))
            *GS_PUSH(twin->arena, unit->slot_offsets) = offset;
    }
}

static void note_if_masked(const gs_ptx_operand *stored, void *context)
{
    const sweep *at = context;
    at->twin->travelling_masks |= gs_value_of(at->twin, at->unit, stored).masked_widths;
}

static void find_stored_masks(gs_rewrite_state *twin, gs_unit *unit)
{
    GS_EACH (const gs_ptx_statement, statement, unit->function->statements)
        if (gs_ptx_operation_of(statement) == GS_PTX_STORE)
            gs_ptx_each_leaf(gs_ptx_operand_at(statement, 1), note_if_masked, &(sweep){.twin = twin, .unit = unit});
}

static void mark_all_stale(gs_rewrite_state *twin)
{
    GS_EACH (gs_unit *, unit, twin->units)
        (*unit)->is_stale = true;
}

/* Callers go first, since most words are arguments. */
static gs_unit *next_stale(const gs_rewrite_state *twin)
{
    for (size_t i = twin->units.count; i-- > 0;)
        if (twin->units.items[i]->is_stale)
            return twin->units.items[i];
    return NULL;
}

/* Functions share variables, so when a variable turns out unreliable, all functions are analysed again. */
static void settle_all(gs_rewrite_state *twin)
{
    GS_EACH (gs_unit *, unit, twin->units) {
        find_slots(twin, *unit);
        GS_EACH (gs_word *, word, (*unit)->words)
            (*word)->value = (gs_value){0};
    }
    mark_all_stale(twin);
    for (gs_unit *unit; (unit = next_stale(twin));) {
        unit->is_stale = false;
        settle(twin, unit);
        if (distrust_compared_ends(twin, unit))
            mark_all_stale(twin);
        find_stored_masks(twin, unit);
        gs_supply_words(twin, unit);
    }
}

static bool has_lost_address(const gs_unit *unit)
{
    GS_EACH (const gs_ptx_statement, statement, unit->function->statements) {
        for (size_t i = 0; i < statement->operand_count; i++) {
            const gs_value *address = address_in(unit, &statement->operands[i]);
            if (address && address->kind == GS_LOST && gs_ptx_space_of(statement->text) == GS_PTX_GLOBAL)
                return true;
        }
    }
    return false;
}

static void list_subtrahends(gs_rewrite_state *twin)
{
    for (size_t i = 0; i < twin->origins.capacity; i++) {
        const gs_origin *origin = twin->origins.entries[i].value;
        if (origin && origin->is_subtracted && !origin->is_accessed)
            *GS_PUSH(&twin->plan->arena, twin->plan->subtrahends) = gs_word_of_argument(twin, origin);
    }
}

/* A compiler converts each pointer to its space, which tells it from a number. Inline assembly, such as CUTLASS's, does
 * not. So if addresses are lost, a second attempt goes by which arguments are accessed. */
void gs_find_values(gs_rewrite_state *twin)
{
    settle_all(twin);
    if (twin->inputs_are_final || !has_lost_address(twin->kernel))
        return;
    twin->trusts_accesses = true;
    settle_all(twin);
    list_subtrahends(twin);
}
