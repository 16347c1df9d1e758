/* Code that gets bounds: from an origin, from a lookup, or from the registers beside a varying pointer.
 * Bounds are in the same terms as their pointer: relative to its space, or generic. */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/transfer.h"
#include "instrument/ptx/emit/emitter.h"

/* No address has bits this high. */
enum { PACKED_TAG_SHIFT = 58 };

static const char *input_field(gs_emitter *emitter, const gs_origin *origin, size_t field)
{
    return gs_block_field(emitter, GS_DOUBLE, gs_input_offset((size_t)origin->input) + field);
}

const char *gs_origin_base(gs_emitter *emitter, const gs_origin *origin, bool is_relative)
{
    if (gs_comes_from_host(origin))
        return input_field(emitter, origin, offsetof(gs_bounds, base));
    const char *base = gs_compute(emitter, GS_DOUBLE, "mov.u64", "%s", origin->variable->name);
    if (!is_relative && gs_is_on_chip(origin->space))
        base = gs_compute(emitter, GS_DOUBLE, origin->space == GS_PTX_SHARED ? "cvta.shared.u64" : "cvta.local.u64",
                          "%s", base);
    return origin->offset ? gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRIu64, base, origin->offset) : base;
}

const char *gs_tag_unless_equal(gs_emitter *emitter, const char *pointer, const char *base)
{
    return gs_compute(emitter, GS_WORD, "selp.b32", "0, %#x, %s", GS_LOOSE_TAG,
                      gs_compute(emitter, GS_PREDICATE, "setp.eq.u64", "%s, %s", pointer, base));
}

gs_bounds_text gs_origin_bounds(gs_emitter *emitter, const gs_origin *origin, bool is_relative)
{
    gs_bounds_text bounds = {.base = gs_origin_base(emitter, origin, is_relative)};
    if (origin->size_bytes) {
        bounds.size = gs_compute(emitter, GS_DOUBLE, "mov.u64", "%" PRIu64, origin->size_bytes);
    } else if (origin->kind == GS_ORIGIN_DYNAMIC_SHARED) {
        const char *size = gs_block_field(emitter, GS_WORD, offsetof(gs_launch_header, dynamic_shared_bytes));
        bounds.size = gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", size);
    } else {
        bounds.size = input_field(emitter, origin, offsetof(gs_bounds, size_bytes));
    }
    if (gs_tag_of(origin))
        bounds.tag = gs_literal(emitter, gs_tag_of(origin));
    else if (origin->kind == GS_ORIGIN_ARGUMENT)
        bounds.tag =
            gs_tag_unless_equal(emitter, input_field(emitter, origin, offsetof(gs_bounds, pointer)), bounds.base);
    return bounds;
}

gs_bounds_text gs_bounds_beside(gs_emitter *emitter, const gs_ptx_register *reg)
{
    gs_arena *arena = emitter->twin->arena;
    return (gs_bounds_text){gs_arena_printf(arena, "%%gs_base%u", reg->index),
                            gs_arena_printf(arena, "%%gs_size%u", reg->index),
                            gs_arena_printf(arena, "%%gs_tag%u", reg->index)};
}

gs_bounds_text gs_unknown_bounds_text(gs_emitter *emitter)
{
    const char *lowest = gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, lowest_address));
    return (gs_bounds_text){lowest, gs_literal(emitter, (int64_t)GS_ADDRESS_LIMIT), NULL};
}

gs_bounds_text gs_select_bounds(gs_emitter *emitter, gs_bounds_text a, gs_bounds_text b, const char *choose_a)
{
    gs_bounds_text chosen = {.base =
                                 gs_compute(emitter, GS_DOUBLE, "selp.b64", "%s, %s, %s", a.base, b.base, choose_a)};
    chosen.size = gs_compute(emitter, GS_DOUBLE, "selp.b64", "%s, %s, %s", a.size, b.size, choose_a);
    if (a.tag || b.tag)
        chosen.tag =
            gs_compute(emitter, GS_WORD, "selp.b32", "%s, %s, %s", a.tag ? a.tag : "0", b.tag ? b.tag : "0", choose_a);
    return chosen;
}

gs_bounds_text gs_any_relative_bounds(gs_emitter *emitter)
{
    const char *base = gs_compute(emitter, GS_DOUBLE, "mov.u64", "0");
    return (gs_bounds_text){base, gs_compute(emitter, GS_DOUBLE, "mov.u64", "%d", INT32_MAX), NULL};
}

gs_bounds_text gs_ended_if(gs_emitter *emitter, gs_bounds_text bounds, const char *has_ended)
{
    const char *size = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", bounds.size);
    const char *ended = gs_compute(emitter, GS_DOUBLE, "min.s64", "%s, %s", size,
                                   gs_compute(emitter, GS_DOUBLE, "not.b64", "%s", size));
    bounds.size = gs_compute(emitter, GS_DOUBLE, "selp.b64", "%s, %s, %s", ended, size, has_ended);
    return bounds;
}

const char *gs_packed_base(gs_emitter *emitter, gs_bounds_text bounds)
{
    if (!bounds.tag)
        return bounds.base;
    const char *tag = gs_compute(emitter, GS_WORD, "mov.b32", "%s", bounds.tag);
    const char *code =
        gs_compute(emitter, GS_WORD, "add.s32", "%s, 1", gs_compute(emitter, GS_WORD, "bfind.u32", "%s", tag));
    code = gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", code);
    return gs_compute(emitter, GS_DOUBLE, "or.b64", "%s, %s", bounds.base,
                      gs_compute(emitter, GS_DOUBLE, "shl.b64", "%s, %d", code, PACKED_TAG_SHIFT));
}

static gs_bounds_text unpacked(gs_emitter *emitter, gs_bounds_text bounds)
{
    const char *code =
        gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", bounds.base, PACKED_TAG_SHIFT));
    /* A shift by more than the width gives 0. */
    bounds.tag =
        gs_compute(emitter, GS_WORD, "shl.b32", "1, %s", gs_compute(emitter, GS_WORD, "sub.s32", "%s, 1", code));
    bounds.base =
        gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, %#" PRIx64, bounds.base, (UINT64_C(1) << PACKED_TAG_SHIFT) - 1);
    return bounds;
}

void gs_move_bounds(gs_emitter *emitter, const char *guard, gs_bounds_text to, gs_bounds_text from)
{
    gs_emit(emitter, "%smov.b64 %s, %s", guard, to.base, from.base);
    if (to.tag)
        gs_emit(emitter, "%smov.b32 %s, %s", guard, to.tag, from.tag ? from.tag : "0");
    gs_emit(emitter, "%smov.b64 %s, %s", guard, to.size, from.size);
}

void gs_take_bounds_if(gs_emitter *emitter, const char *condition, gs_bounds_text to, gs_bounds_text from,
                       const char *done)
{
    const char *otherwise = gs_new_label(emitter);
    gs_emit(emitter, "@!%s bra %s", condition, otherwise);
    gs_move_bounds(emitter, "", to, from);
    gs_emit(emitter, "bra %s", done);
    gs_emit_label(emitter, otherwise);
}

static gs_looked_up look_up(gs_emitter *emitter, const char *address)
{
    const gs_rewrite_state *twin = emitter->twin;
    gs_looked_up found = gs_look_up_allocation(emitter, address, twin->sees_heap);
    emitter->block_of_lookup = emitter->unit->flow.block_of[emitter->statement];
    /* A twin that makes no pointer to its own stack can only have read one that an earlier kernel left. */
    if (twin->variant.sees_ended_frames && !twin->plan->has_stack_pointers)
        found.bounds = gs_select_bounds(emitter, (gs_bounds_text){address, "-1", NULL}, found.bounds,
                                        gs_compute(emitter, GS_PREDICATE, "isspacep.local", "%s", address));
    return found;
}

gs_bounds_text gs_bounds_by_address(gs_emitter *emitter, const char *address)
{
    emitter->twin->plan->loads_pointers = true;
    gs_looked_up found = look_up(emitter, address);
    gs_bounds_text bounds = found.bounds;
    bounds.tag = gs_tag_unless_equal(emitter, address, bounds.base);
    if (found.is_start)
        bounds.tag = gs_compute(emitter, GS_WORD, "selp.b32", "0, %s, %s", bounds.tag, found.is_start);
    return bounds;
}

gs_bounds_text gs_look_up(gs_emitter *emitter, const char *address)
{
    return look_up(emitter, address).bounds;
}

static gs_bounds_text bounds_by_value(gs_emitter *emitter, gs_value value, const gs_ptx_operand *operand)
{
    bool is_address = operand->kind == GS_PTX_REGISTER && operand->reg->bits == 64;
    if (!is_address || value.kind == GS_UNSET || gs_value_range_is_exact(value.range))
        return gs_unknown_bounds_text(emitter);
    return gs_bounds_by_address(emitter, operand->reg->name);
}

gs_bounds_text gs_bounds_of(gs_emitter *emitter, const gs_ptx_operand *operand)
{
    gs_value value = gs_value_of(emitter->twin, emitter->unit, operand);
    if (value.kind == GS_FIXED)
        return gs_origin_bounds(emitter, value.origin, value.is_relative);
    return value.kind == GS_VARYING ? gs_bounds_beside(emitter, operand->reg)
                                    : bounds_by_value(emitter, value, operand);
}

/* A pointer's bounds may lie in another space than the one it is converted to. Then it gets all of the new space. */
static gs_bounds_text converted(gs_emitter *emitter, const gs_ptx_statement *cvta, const gs_step *step,
                                gs_bounds_text bounds)
{
    gs_arena *arena = emitter->twin->arena;
    gs_ptx_space space = gs_ptx_space_of(cvta->text);
    const char *opcode =
        gs_arena_printf(arena, "cvta%s%s.u64", step->value.is_relative ? ".to" : "", gs_ptx_space_name(space));
    gs_bounds_text own = {gs_compute(emitter, GS_DOUBLE, opcode, "%s", bounds.base), bounds.size, NULL};
    if (!step->value.is_relative)
        return own;
    const char *is_own =
        space == GS_PTX_SHARED
            ? gs_is_shared(emitter, bounds.base)
            : gs_compute(emitter, GS_PREDICATE, gs_arena_printf(arena, "isspacep%s", gs_ptx_space_name(space)), "%s",
                         bounds.base);
    gs_bounds_text whole = gs_any_relative_bounds(emitter);
    if (space == GS_PTX_SHARED && cvta->operands[0].reg->bits == 64) {
        whole.base =
            gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, %d", cvta->operands[0].reg->name, ~GS_SHARED_WINDOW_MASK);
        whole.size = gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", gs_shared_window_bytes(emitter));
    }
    return gs_select_bounds(emitter, own, whole, is_own);
}

static gs_bounds_text bounds_of_result(gs_emitter *emitter, size_t index, const gs_ptx_operand *result)
{
    const gs_ptx_statement *statement = gs_statement_of(emitter->unit, index);
    gs_step step = gs_transfer(emitter->twin, emitter->unit, index, result);
    if (step.value.kind == GS_FIXED)
        return gs_origin_bounds(emitter, step.value.origin, step.value.is_relative);
    if (step.value.kind != GS_VARYING || step.source == GS_BOUNDS_LOOKED_UP) {
        gs_bounds_text bounds = bounds_by_value(emitter, step.value, result);
        return emitter->location && result->reg->bits == 64
                   ? gs_recall_bounds(emitter, result->reg->name, step.lane, bounds)
                   : bounds;
    }
    if (step.source == GS_BOUNDS_PASSED) {
        const gs_word *word = gs_word_at(emitter->unit, index, step.lane);
        gs_bounds_text received = gs_received_bounds(emitter, word);
        return word->is_result && !step.value.is_relative ? unpacked(emitter, received) : received;
    }
    if (step.source == GS_BOUNDS_SELECTED) {
        const gs_ptx_operand *condition = gs_ptx_operand_at(statement, 3);
        if (condition->kind != GS_PTX_REGISTER || condition->prefix)
            gs_refuse(emitter->twin, "it selects a pointer by something other than a predicate");
        gs_bounds_text first = gs_bounds_of(emitter, gs_ptx_operand_at(statement, 1));
        return gs_select_bounds(emitter, first, gs_bounds_of(emitter, gs_ptx_operand_at(statement, 2)),
                                condition->reg->name);
    }
    gs_bounds_text bounds = gs_bounds_of(emitter, gs_ptx_operand_at(statement, step.pointer_operand));
    bool changes_terms = statement->facts->operation == GS_PTX_CVTA &&
                         gs_is_on_chip(gs_space_of_objects(gs_ptx_space_of(statement->text)));
    return changes_terms ? converted(emitter, statement, &step, bounds) : bounds;
}

typedef struct {
    gs_emitter *emitter;
    size_t statement;
} writer;

static void carry(const gs_ptx_operand *result, void *context)
{
    const writer *at = context;
    gs_emitter *emitter = at->emitter;
    if (result->kind != GS_PTX_REGISTER || !emitter->unit->needs_bounds[result->reg->index])
        return;
    gs_bounds_text from = bounds_of_result(emitter, at->statement, result);
    gs_move_bounds(emitter, gs_guard_of(emitter, gs_statement_of(emitter->unit, at->statement)),
                   gs_bounds_beside(emitter, result->reg), from);
}

void gs_emit_carried_bounds(gs_emitter *emitter, size_t statement)
{
    const gs_ptx_operand *destination = gs_ptx_destination(gs_statement_of(emitter->unit, statement));
    writer at = {emitter, statement};
    if (destination && emitter->unit->flow.block_of[statement]->is_reachable)
        gs_ptx_each_leaf(destination, carry, &at);
}
