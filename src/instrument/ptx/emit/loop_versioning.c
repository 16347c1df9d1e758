/* Loop versioning. Where a loop's trips can be counted and an address grows evenly, its first and last values are
 * tested before the loop, and if they pass, a copy of the loop runs without that check. If not, one trip runs with
 * every check, and the test is made again. So the test itself reports nothing, and a loop may leave early. */
#include <string.h>

#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/rounding/products.h"
#include "instrument/ptx/emit/induction.h"
#include "plan/stand_in.h"

enum { LONGEST_LOOP = 256, MOST_STEPS = 64, MOST_COPIES = 8 };

typedef struct {
    const gs_counted_loop *loop;
    const gs_ptx_register *reg;
    size_t reads;
    bool reads_outer_product;
} product_search;

/* ptxas also fuses through copies and negations. Returns the statement that made what this one writes. */
static size_t maker_of_value(const gs_unit *unit, size_t index)
{
    for (unsigned copies = 0; copies < MOST_COPIES; copies++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, index);
        gs_ptx_operation operation = gs_ptx_operation_of(statement);
        const gs_ptx_operand *source =
            operation == GS_PTX_MOV || operation == GS_PTX_NEG ? gs_ptx_operand_at(statement, 1) : NULL;
        if (!source || source->kind != GS_PTX_REGISTER || unit->flow.usage[source->reg->index].writers.count != 1)
            break;
        index = unit->flow.usage[source->reg->index].writers.items[0];
    }
    return index;
}

static void note_read(const gs_ptx_operand *leaf, void *context)
{
    product_search *search = context;
    const gs_unit *unit = search->loop->emitter->unit;
    if (leaf->kind != GS_PTX_REGISTER)
        return;
    search->reads += leaf->reg == search->reg;
    GS_EACH (const size_t, writer, unit->flow.usage[leaf->reg->index].writers) {
        size_t maker = maker_of_value(unit, *writer);
        search->reads_outer_product |= gs_is_fusible_product(gs_statement_of(unit, maker)) &&
                                       !gs_is_in_counted_loop(search->loop, unit->flow.block_of[maker]);
    }
}

static product_search search_reads(const gs_counted_loop *loop, const gs_ptx_register *reg, bool in_additions_only)
{
    product_search search = {.loop = loop, .reg = reg};
    GS_EACH (gs_ptx_block *, block, loop->header->loop)
        for (size_t i = (*block)->first; i < (*block)->end; i++) {
            const gs_ptx_statement *statement = gs_statement_of(loop->emitter->unit, i);
            gs_ptx_operation operation = gs_ptx_operation_of(statement);
            if (statement->kind == GS_PTX_INSTRUCTION &&
                (!in_additions_only || operation == GS_PTX_ADD || operation == GS_PTX_SUB))
                for (size_t k = 1; k < statement->operand_count; k++)
                    gs_ptx_each_leaf(&statement->operands[k], note_read, &search);
        }
    return search;
}

/* Threads in different copies must not need to meet, and no product may be fused in one and not in the other. */
static bool can_be_copied(const gs_counted_loop *loop, size_t index)
{
    const gs_unit *unit = loop->emitter->unit;
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (statement->kind != GS_PTX_INSTRUCTION)
        return statement->kind != GS_PTX_TARGETS && statement->kind != GS_PTX_DECLARATION;
    if (unit->notes[index].paces_loop)
        return false;
    if (gs_is_fusible_product(gs_statement_of(unit, maker_of_value(unit, index))) &&
        statement->operands[0].kind == GS_PTX_REGISTER) {
        const gs_ptx_register *product = statement->operands[0].reg;
        return search_reads(loop, product, false).reads == unit->flow.usage[product->index].read_count;
    }
    if (operation == GS_PTX_OTHER)
        return gs_ptx_last_type(statement->text).family == 'f' && !gs_ptx_has_modifier(statement->text, ".sync");
    /* An atomic takes longer than the checks that a copy would save. */
    return (operation < GS_PTX_ATOMIC && operation != GS_PTX_MAPA) || operation == GS_PTX_BRANCH;
}

static bool is_candidate(const gs_rewrite_state *twin, const gs_check *check, size_t statement)
{
    return check && check->members.items[0].statement == statement && check->base->kind == GS_PTX_REGISTER &&
           check->extent.span_bytes > 0 && check->space != GS_PTX_PARAM && !gs_is_predicated(twin, check) &&
           (check->form == GS_FORM_INDEX || check->form == GS_FORM_OFFSET ||
            (check->form == GS_FORM_VARYING && !twin->frees));
}

/* Sets the latch. */
static bool is_simple(gs_counted_loop *loop)
{
    const gs_unit *unit = loop->emitter->unit;
    size_t length = 0;
    size_t latches = 0;
    bool has_candidate = false;
    GS_EACH (gs_ptx_block *, block, loop->header->loop)
        length += (*block)->end - (*block)->first;
    GS_EACH (gs_ptx_block *, block, loop->header->loop) {
        if (length > LONGEST_LOOP || (*block)->index + 1 == unit->flow.blocks.count)
            return false;
        GS_EACH (gs_ptx_block *, successor, (*block)->successors) {
            if (*successor != loop->header && (*successor)->order <= (*block)->order &&
                gs_is_in_counted_loop(loop, *successor))
                return false;
            latches += *successor == loop->header;
            loop->latch = *successor == loop->header ? *block : loop->latch;
        }
        for (size_t i = (*block)->first; i < (*block)->end; i++) {
            if (!can_be_copied(loop, i))
                return false;
            has_candidate |= is_candidate(loop->emitter->twin, unit->notes[i].check, i);
        }
    }
    return latches == 1 && has_candidate && !search_reads(loop, NULL, true).reads_outer_product;
}

/* The remainder loop of an unrolled one has too few trips to gain from a copy. */
static bool is_remainder(const gs_counted_loop *loop)
{
    const gs_unit *unit = loop->emitter->unit;
    const gs_ptx_statement *second = gs_statement_of(unit, loop->header->first + 1);
    const gs_ptx_statement *test =
        gs_ptx_sole_writer(&unit->flow, gs_statement_of(unit, loop->exit_test)->guard, loop->exit_test);
    return second->kind == GS_PTX_DIRECTIVE && strstr(second->text, "nounroll") && test &&
           (gs_ptx_has_modifier(test->text, ".ne") || gs_ptx_has_modifier(test->text, ".eq"));
}

static const char *low_word(gs_emitter *emitter, const char *value, uint32_t bits)
{
    if (bits == 32)
        return value;
    return gs_compute(emitter, GS_WORD, "cvt.u32.u64", "%s", gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", value));
}

/* From the object's base to the lowest byte that the check covers. */
static gs_progression offset_of(gs_counted_loop *loop, const gs_check *check, gs_progression address, const char *base)
{
    gs_emitter *emitter = loop->emitter;
    uint32_t bits = check->base->reg->bits;
    if (!gs_is_on_chip(check->space)) {
        const char *first = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", address.first, base);
        address.first =
            gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %s", first, gs_literal(emitter, check->extent.low));
        if (address.step)
            gs_require_ahead(loop, "le.u64", gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, 0x80000000", address.step),
                             "0xffffffff");
        return address;
    }
    const char *first = low_word(emitter, address.first, bits);
    first = gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s", first, low_word(emitter, base, 64));
    address.first = gs_compute(emitter, GS_WORD, "add.s32", "%s, %d", first, (int32_t)check->extent.low);
    address.step = address.step ? low_word(emitter, address.step, bits) : NULL;
    return gs_extend_progression(loop, address, false);
}

static bool test_ahead(gs_counted_loop *loop, const gs_check *check, size_t statement)
{
    gs_emitter *emitter = loop->emitter;
    loop->steps_left = MOST_STEPS;
    gs_progression address = gs_progression_of(loop, check->base, statement);
    bool is_varying = check->form == GS_FORM_VARYING;
    if (!address.first ||
        (is_varying && (address.pointer_count != 1 || !emitter->unit->needs_bounds[address.pointer->index])))
        return false;
    gs_bounds_text bounds = is_varying ? gs_bounds_beside(emitter, address.pointer)
                                       : gs_origin_bounds(emitter, check->value.origin, gs_is_on_chip(check->space));
    gs_progression offset = offset_of(loop, check, address, bounds.base);
    const char *size = gs_is_on_chip(check->space)
                           ? gs_compute(emitter, GS_DOUBLE, "cvt.s64.s32", "%s", low_word(emitter, bounds.size, 64))
                           : bounds.size;
    const char *count =
        gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", size, gs_literal(emitter, check->extent.span_bytes - 1));
    count = gs_compute(emitter, GS_DOUBLE, "max.s64", "%s, 0", count);
    gs_require_ahead(loop, "lt.u64", offset.first, count);
    const char *low_bits = low_word(emitter, address.first, check->base->reg->bits);
    low_bits = gs_compute(emitter, GS_WORD, "add.s32", "%s, %d", low_bits, (int32_t)check->extent.first_offset);
    if (offset.step) {
        const char *trip = loop->last_trip;
        if (gs_ptx_dominates(&emitter->unit->flow, loop->exit_test, statement))
            trip = gs_compute(emitter, GS_DOUBLE, "max.s64", "%s, 0",
                              gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, 1", trip));
        gs_require_ahead(loop, "lt.u64",
                         gs_compute(emitter, GS_DOUBLE, "mad.lo.s64", "%s, %s, %s", offset.step, trip, offset.first),
                         count);
        low_bits = gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", low_bits, low_word(emitter, offset.step, 64));
    }
    gs_require_ahead(loop, "eq.u32",
                     gs_compute(emitter, GS_WORD, "and.b32", "%s, %u", low_bits, check->extent.width_bytes - 1), "0");
    return true;
}

/* Returns whether any check was made ahead. */
static bool test_checks(gs_counted_loop *loop, bool *is_tested)
{
    gs_emitter *emitter = loop->emitter;
    bool any_is_tested = false;
    GS_EACH (gs_ptx_block *, block, loop->header->loop)
        for (size_t i = (*block)->first; i < (*block)->end; i++) {
            const gs_check *check = emitter->unit->notes[i].check;
            size_t length = emitter->out->length;
            const char *was_even = loop->is_even;
            if (!is_candidate(emitter->twin, check, i))
                continue;
            any_is_tested |= is_tested[check->number] = test_ahead(loop, check, i);
            if (!is_tested[check->number]) {
                gs_take_back(emitter, length);
                loop->is_even = was_even;
            }
        }
    return any_is_tested;
}

const char *gs_block_label(gs_emitter *emitter, const gs_ptx_block *block)
{
    const gs_ptx_statement *first = gs_statement_of(emitter->unit, block->first);
    if (emitter->copied_loop && gs_is_in_counted_loop(&(gs_counted_loop){.header = emitter->copied_loop}, block))
        return gs_arena_printf(emitter->twin->arena, "$gs_copy%zu", block->index);
    return first->kind == GS_PTX_LABEL_HERE ? first->label->name
                                            : gs_arena_printf(emitter->twin->arena, "$gs_block%zu", block->index);
}

static void emit_block_copy(gs_emitter *emitter, const gs_ptx_block *block)
{
    const gs_unit *unit = emitter->unit;
    gs_emit_label(emitter, gs_block_label(emitter, block));
    for (size_t i = block->first; i < block->end; i++)
        if ((gs_statement_of(unit, i)->kind == GS_PTX_INSTRUCTION ||
             gs_statement_of(unit, i)->kind == GS_PTX_DIRECTIVE) &&
            !gs_emit_speculated_run(emitter, &i) && !gs_emit_versioned_run(emitter, &i))
            gs_emit_statement(emitter, i);
    gs_emit_deferred(emitter);
    const gs_ptx_statement *last = gs_ptx_last_instruction(&unit->flow, block);
    if (!last || last->guard || last->facts->operation != GS_PTX_BRANCH)
        gs_emit(emitter, "bra %s", gs_block_label(emitter, unit->flow.blocks.items[block->index + 1]));
}

/* Such a loop runs as fast as the original's, which a stand-in's cannot. */
static void note_if_cleared(const gs_counted_loop *loop, const bool *is_tested)
{
    gs_plan *plan = loop->emitter->twin->plan;
    if (!plan->model)
        return;
    size_t before = plan->model->cleared.count;
    GS_EACH (gs_ptx_block *, block, loop->header->loop)
        for (size_t i = (*block)->first; i < (*block)->end; i++) {
            const gs_check *check = loop->emitter->unit->notes[i].check;
            if (check && !is_tested[check->number]) {
                plan->model->cleared.count = before;
                return;
            }
            if (check)
                *GS_PUSH(&plan->arena, plan->model->cleared) = (uint32_t)i;
        }
}

bool gs_emit_versioned_loop(gs_emitter *emitter, const gs_ptx_block *header)
{
    const gs_unit *unit = emitter->unit;
    gs_counted_loop loop = {.emitter = emitter, .header = header, .steps_left = MOST_STEPS};
    if (gs_statement_of(unit, header->first)->kind != GS_PTX_LABEL_HERE || !is_simple(&loop))
        return false;
    size_t length = emitter->out->length;
    bool *is_tested = GS_NEW(emitter->twin->arena, bool, unit->checks.count);
    gs_emit_label(emitter, gs_block_label(emitter, header));
    gs_text_puts(emitter->out, "\t// checks ahead of a loop\n");
    if (!gs_count_trips(&loop) || is_remainder(&loop) || !test_checks(&loop, is_tested)) {
        gs_take_back(emitter, length);
        return false;
    }
    note_if_cleared(&loop, is_tested);
    const char *checked_trip = gs_new_label(emitter);
    gs_emit(emitter, "@!%s bra %s", loop.is_even, checked_trip);
    emitter->copied_loop = header;
    emitter->is_tested_ahead = is_tested;
    emit_block_copy(emitter, header);
    GS_EACH (gs_ptx_block *, block, unit->flow.blocks)
        if (*block != header && gs_is_in_counted_loop(&loop, *block))
            emit_block_copy(emitter, *block);
    emitter->copied_loop = NULL;
    gs_emit_label(emitter, checked_trip);
    return true;
}
