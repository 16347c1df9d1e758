/* A pipeline fills a tile with a run of cp.async, and a branch after each one's check would cost more than the copies.
 * So one test covers a run. If it passes, the copies run as they were written. If not, each is checked as usual, so the
 * test itself reports nothing. Sources that are all indices into one array first get a quicker test, of their hull.
 *
 * A tensor copy is a run by itself. One thread issues a whole block's copies, so each branch there delays them all. */
#include <inttypes.h>

#include "instrument/ptx/emit/emitter.h"
#include "ptx/idioms.h"
#include "ptx/print.h"

/* Their addresses all take registers at once. */
enum { MOST_COPIES = 8 };
enum { FEWEST_IN_HULL = 3 };
enum { DESTINATION, SOURCE, SIDES };

typedef struct {
    size_t count;
    size_t copies[MOST_COPIES];
    bool is_tensor_copy;
} run;

static const gs_memory_operands *sides_of(const gs_unit *unit, size_t index)
{
    return unit->notes[index].memory_operands;
}

static const gs_origin *origin_of(const gs_check *check)
{
    return check && check->form != GS_FORM_VARYING ? check->value.origin : NULL;
}

static bool is_easy_to_test(const gs_rewrite_state *twin, const gs_unit *unit, size_t index, size_t side)
{
    const gs_ptx_memory_operand *operand = &sides_of(unit, index)->items[side];
    const gs_check *check = sides_of(unit, index)->checks[side];
    if (gs_statement_of(unit, index)->operands[operand->position].items->kind != GS_PTX_REGISTER)
        return false;
    if (!check || check->memory_operand != operand)
        return !check;
    return check->value.kind == GS_FIXED ||
           (check->form == GS_FORM_VARYING && operand->space == GS_PTX_GLOBAL && !twin->frees);
}

/* The destination may need no check. */
static bool is_simple_copy(const gs_rewrite_state *twin, const gs_unit *unit, size_t index)
{
    const gs_memory_operands *sides = sides_of(unit, index);
    if (!sides || sides->items[0].kind != GS_OPERAND_PIECE || sides->items[SOURCE].is_spared)
        return false;
    if (!is_easy_to_test(twin, unit, index, DESTINATION) || !is_easy_to_test(twin, unit, index, SOURCE))
        return false;
    const gs_ptx_register *count = sides->items[SOURCE].count;
    const gs_check *source = sides->checks[SOURCE];
    return source && (source->form == GS_FORM_VARYING || origin_of(source)->kind == GS_ORIGIN_ARGUMENT) &&
           (!count || count->bits == 32);
}

static bool is_simple_tensor_copy(const gs_rewrite_state *twin, const gs_unit *unit, size_t index)
{
    const gs_memory_operands *sides = sides_of(unit, index);
    if (!sides || sides->items[0].kind != GS_OPERAND_BOX ||
        (sides->tensor && (twin->variant.checks_tensors || !twin->maps.are_acquired)))
        return false;
    for (size_t side = 0; side < sides->count; side++)
        if (!is_easy_to_test(twin, unit, index, side) || sides->items[side].space == GS_PTX_GENERIC)
            return false;
    return sides->checks[0] != NULL;
}

static bool is_alike(const gs_unit *unit, size_t first, size_t other)
{
    const gs_ptx_statement *a = gs_statement_of(unit, first);
    const gs_ptx_statement *b = gs_statement_of(unit, other);
    const gs_memory_operands *own = sides_of(unit, first);
    const gs_memory_operands *others = sides_of(unit, other);
    return a->guard == b->guard && a->guard_is_negated == b->guard_is_negated &&
           own->items[0].size_bytes == others->items[0].size_bytes &&
           origin_of(own->checks[DESTINATION]) == origin_of(others->checks[DESTINATION]) &&
           origin_of(own->checks[SOURCE]) == origin_of(others->checks[SOURCE]);
}

/* Whether the statement can go before the copies so far. */
static bool can_pass(const gs_unit *unit, const run *found, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    if (statement->kind != GS_PTX_INSTRUCTION)
        return statement->kind == GS_PTX_DIRECTIVE || statement->kind == GS_PTX_LABEL_HERE;
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    const gs_ptx_operand *result = gs_ptx_destination(statement);
    if (operation == GS_PTX_OTHER || operation > GS_PTX_CVTA || gs_ptx_last_type(statement->text).family == 'f' ||
        !result || result->kind != GS_PTX_REGISTER)
        return false;
    for (size_t i = 0; i < found->count; i++)
        if (gs_ptx_reads(gs_statement_of(unit, found->copies[i]), result->reg))
            return false;
    return true;
}

/* A block's last statement brings work of its own, so it is left out. */
static run find_run(const gs_rewrite_state *twin, const gs_unit *unit, size_t first)
{
    run found = {0};
    for (size_t i = first; i + 1 < unit->flow.block_of[first]->end && found.count < MOST_COPIES; i++) {
        if (unit->notes[i].paces_loop || unit->notes[i].prepared_call)
            break;
        if (i == first && is_simple_tensor_copy(twin, unit, i))
            return (run){1, {i}, .is_tensor_copy = true};
        if (is_simple_copy(twin, unit, i) && is_alike(unit, first, i))
            found.copies[found.count++] = i;
        else if (!found.count || !can_pass(unit, &found, i))
            break;
    }
    return found;
}

static const gs_ptx_operand *address_of(const gs_unit *unit, size_t copy, size_t side)
{
    return &gs_statement_of(unit, copy)->operands[sides_of(unit, copy)->items[side].position];
}

/* A predicate: whether `width_bytes` from the address on lie within the bounds. A narrow one has 32 bits. */
static const char *lies_within(gs_emitter *emitter, const char *address, uint32_t width_bytes, gs_bounds_text bounds,
                               bool is_wide)
{
    const char *starts = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %u", bounds.size, width_bytes - 1);
    starts = gs_compute(emitter, GS_DOUBLE, "max.s64", "%s, 0", starts);
    const char *offset =
        is_wide ? gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", address, bounds.base)
                : gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s", address, gs_low_word(emitter, bounds.base));
    return gs_compute(emitter, GS_PREDICATE, is_wide ? "setp.lt.u64" : "setp.lt.u32", "%s, %s", offset,
                      is_wide ? starts : gs_low_word(emitter, starts));
}

/* A predicate: whether all of each copy's bytes on that side are aligned and in their object. */
static const char *test_side(gs_emitter *emitter, const run *found, size_t side)
{
    const gs_memory_operands *first = sides_of(emitter->unit, found->copies[0]);
    if (!first->checks[side])
        return NULL;
    bool is_wide = side == SOURCE && !found->is_tensor_copy;
    uint32_t width_bytes = first->items[side].alignment_bytes;
    const char *passes = NULL;
    const char *low_bits = "0";
    for (size_t i = 0; i < found->count; i++) {
        const gs_memory_operands *sides = sides_of(emitter->unit, found->copies[i]);
        const gs_ptx_operand *operand = address_of(emitter->unit, found->copies[i], side);
        const gs_ptx_register *reg = operand->items->reg;
        const char *address = !is_wide && reg->bits == 64 ? gs_low_word(emitter, reg->name) : reg->name;
        address = gs_compute(emitter, is_wide ? GS_DOUBLE : GS_WORD, is_wide ? "add.s64" : "add.s32", "%s, %" PRId64,
                             address, operand->value);
        gs_bounds_text bounds = is_wide ? gs_checked_bounds(emitter, sides->checks[side], address)
                                        : gs_origin_bounds(emitter, origin_of(sides->checks[side]), true);
        const char *is_fine = lies_within(emitter, address, width_bytes, bounds, is_wide);
        /* Rows of padding often point just past their array. */
        if (is_wide && sides->items[side].count)
            is_fine = gs_compute(emitter, GS_PREDICATE, "setp.eq.or.b32", "%s, 0, %s", sides->items[side].count->name,
                                 is_fine);
        passes = gs_and(emitter, passes, is_fine);
        low_bits = gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", is_wide ? gs_low_word(emitter, address) : address,
                              low_bits);
    }
    return gs_and(emitter, passes, gs_not(emitter, gs_has_bits(emitter, low_bits, width_bytes - 1)));
}

/* Returns whether all sources are elements of one array, by indices whose registers still hold them after the run. */
static bool find_elements(const gs_unit *unit, const run *found, gs_ptx_element *elements)
{
    for (size_t i = 0; i < found->count; i++) {
        const gs_ptx_operand *address = address_of(unit, found->copies[i], SOURCE);
        if (address->value || sides_of(unit, found->copies[i])->checks[SOURCE]->form == GS_FORM_VARYING ||
            !gs_ptx_find_element(&unit->flow, address->items->reg, found->copies[i], found->copies[found->count - 1],
                                 &elements[i]) ||
            elements[i].array != elements->array || elements[i].scale != elements->scale)
            return false;
    }
    return true;
}

/* A predicate that implies test_side's for the sources, or NULL. It tests the array's start and the highest index. */
static const char *test_hull(gs_emitter *emitter, const run *found)
{
    gs_ptx_element elements[MOST_COPIES];
    if (found->count < FEWEST_IN_HULL || !find_elements(emitter->unit, found, elements))
        return NULL;
    const char *highest = elements->index->name;
    const char *all_bits = highest;
    for (size_t i = 1; i < found->count; i++) {
        highest = gs_compute(emitter, GS_WORD, "max.u32", "%s, %s", highest, elements[i].index->name);
        all_bits = gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", all_bits, elements[i].index->name);
    }
    const gs_memory_operands *first = sides_of(emitter->unit, found->copies[0]);
    uint32_t width_bytes = first->items[SOURCE].alignment_bytes;
    gs_bounds_text bounds = gs_origin_bounds(emitter, origin_of(first->checks[SOURCE]), false);
    const char *start = elements->array->name;
    const char *last = gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, %u, %s", highest, elements->scale, start);
    const char *passes = gs_and(emitter, lies_within(emitter, start, width_bytes, bounds, true),
                                gs_not(emitter, gs_has_bits(emitter, gs_low_word(emitter, start), width_bytes - 1)));
    /* No index may be negative, or leave an element misaligned. */
    uint32_t bad_bits = UINT32_C(1) << 31 | (width_bytes - 1) >> __builtin_ctz(elements->scale);
    passes = gs_and(emitter, passes, gs_not(emitter, gs_has_bits(emitter, all_bits, bad_bits)));
    return gs_and(emitter, passes, lies_within(emitter, last, width_bytes, bounds, true));
}

/* Notes the use of the sources' pointer, if any copy reads. Each source with bounds of its own has a tag too. */
static void note_uses(gs_emitter *emitter, const run *found, const char *executes)
{
    const char *counts = "0";
    for (size_t i = 0; i < found->count; i++) {
        const gs_memory_operands *sides = sides_of(emitter->unit, found->copies[i]);
        const gs_ptx_register *count = sides->items[SOURCE].count;
        counts = gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", count ? count->name : "1", counts);
        if (i + 1 < found->count && sides->checks[SOURCE]->form != GS_FORM_VARYING)
            continue;
        const char *is_used = gs_and(emitter, executes, gs_has_bits(emitter, counts, UINT32_MAX));
        gs_emit_use(emitter, gs_arena_printf(emitter->twin->arena, "@%s ", is_used), sides->checks[SOURCE]);
        counts = "0";
    }
}

/* A later copy from the same address may rely on a check's results. */
static void emit_unchecked(gs_emitter *emitter, size_t index)
{
    for (size_t side = 0; side < sides_of(emitter->unit, index)->count; side++) {
        const gs_check *check = sides_of(emitter->unit, index)->checks[side];
        if (!check)
            continue;
        gs_emit(emitter, "mov.b%u %s, %s", check->base->reg->bits, gs_checked_address(emitter, check),
                check->base->reg->name);
        gs_emit(emitter, "setp.eq.b32 %s, 0, 0", gs_check_guard(emitter, check));
    }
    gs_ptx_print_statement(emitter->out, gs_statement_of(emitter->unit, index));
}

static void emit_checked(gs_emitter *emitter, const run *found)
{
    for (size_t i = 0; i < found->count; i++)
        gs_emit_statement(emitter, found->copies[i]);
}

/* `sources` is a predicate that stands for the test of the sources, or NULL. */
static const char *test_run(gs_emitter *emitter, const run *found, const char *executes, const char *sources)
{
    const gs_memory_operands *sides = sides_of(emitter->unit, found->copies[0]);
    const char *passes = sides->tensor ? gs_maps_are_harmless(emitter) : NULL;
    for (size_t side = 0; side < sides->count; side++)
        passes = gs_and(emitter, passes, side == SOURCE && sources ? sources : test_side(emitter, found, side));
    /* A tensor copy's guard picks one thread, and the branch is cheaper if the warp takes it as one. */
    return found->is_tensor_copy ? passes : gs_or(emitter, passes, gs_not(emitter, executes));
}

static void emit_both_ways(gs_emitter *emitter, const run *found)
{
    const gs_ptx_statement *first = gs_statement_of(emitter->unit, found->copies[0]);
    const char *executes = NULL;
    if (first->guard)
        executes = gs_compute(emitter, GS_PREDICATE, first->guard_is_negated ? "not.pred" : "mov.pred", "%s",
                              first->guard->name);
    const char *unchecked = gs_new_label(emitter);
    const char *checked = gs_new_label(emitter);
    const char *done = gs_new_label(emitter);
    const char *hull = test_hull(emitter, found);
    gs_emit(emitter, "@!%s bra %s", test_run(emitter, found, executes, hull), checked);
    gs_emit_label(emitter, unchecked);
    for (size_t i = 0; i < found->count; i++)
        emit_unchecked(emitter, found->copies[i]);
    if (!found->is_tensor_copy)
        note_uses(emitter, found, executes);
    gs_emit(emitter, "bra %s", done);
    gs_emit_label(emitter, checked);
    if (hull)
        gs_emit(emitter, "@%s bra %s", test_run(emitter, found, executes, NULL), unchecked);
    emit_checked(emitter, found);
    gs_emit_label(emitter, done);
}

size_t gs_emit_copy_run(gs_emitter *emitter, size_t index)
{
    run found = emitter->twin->plan->stores_bounds ? (run){0} : find_run(emitter->twin, emitter->unit, index);
    if (found.count < 2 && !found.is_tensor_copy) {
        gs_emit_statement(emitter, index);
        return index;
    }
    size_t last = found.copies[found.count - 1];
    for (size_t i = index; i < last; i++)
        if (!sides_of(emitter->unit, i))
            gs_emit_statement(emitter, i);
    if (gs_may_branch(emitter, index) && !emitter->schedule.deferred.count) {
        gs_emit_late_reports(emitter);
        emit_both_ways(emitter, &found);
    } else {
        emit_checked(emitter, &found);
    }
    return last;
}
