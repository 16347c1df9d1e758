#include "instrument/ptx/emit/induction.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "instrument/ptx/analysis/origin.h"

/* With these, no product of a step and a count of trips wraps around. */
#define MOST_TRIPS "0x7fffffff"
#define MOST_WIDE_COUNT "0x4000000000000000"
enum { MOST_STEP = 1 << 30 };

static const gs_ptx_statement several = {.kind = GS_PTX_DIRECTIVE};

bool gs_is_in_counted_loop(const gs_counted_loop *loop, const gs_ptx_block *block)
{
    GS_EACH (gs_ptx_block *, member, loop->header->loop)
        if (*member == block)
            return true;
    return false;
}

static const gs_ptx_flow *flow_of(const gs_counted_loop *loop)
{
    return &loop->emitter->unit->flow;
}

static size_t position_of(const gs_counted_loop *loop, const gs_ptx_statement *statement)
{
    return (size_t)(statement - flow_of(loop)->function->statements.items);
}

/* Returns NULL if the loop does not write the register, and `several` unless one unguarded instruction does. */
static const gs_ptx_statement *writer_in(const gs_counted_loop *loop, const gs_ptx_register *reg)
{
    const gs_ptx_statement *found = NULL;
    GS_EACH (const size_t, index, flow_of(loop)->usage[reg->index].writers)
        if (gs_is_in_counted_loop(loop, flow_of(loop)->block_of[*index])) {
            const gs_ptx_statement *writer = gs_statement_of(loop->emitter->unit, *index);
            found = found || writer->guard || writer->operands[0].kind != GS_PTX_REGISTER ? &several : writer;
        }
    return found;
}

static bool is_in_every_trip(const gs_counted_loop *loop, size_t statement)
{
    return statement == loop->latch->end - 1 || gs_ptx_dominates(flow_of(loop), statement, loop->latch->end - 1);
}

/* Whether `use` reads what the previous trip wrote. */
static bool is_carried_to(const gs_counted_loop *loop, size_t writer, size_t use)
{
    const gs_ptx_block *written = flow_of(loop)->block_of[writer];
    const gs_ptx_block *used = flow_of(loop)->block_of[use];
    return is_in_every_trip(loop, writer) && (written == used ? use <= writer : used->order < written->order);
}

/* The opcode is `stem` and one integer type of 32 or 64 bits. */
static bool is(const gs_ptx_statement *statement, const char *stem)
{
    size_t length = strlen(stem);
    if (strncmp(statement->text, stem, length) != 0)
        return false;
    gs_ptx_type type = gs_ptx_type_named(statement->text + length, strlen(statement->text + length));
    return (type.bits == 32 || type.bits == 64) && type.family != 'f';
}

static bool is_literal(const char *text)
{
    return text[0] == '-' || isdigit((unsigned char)text[0]);
}

static const char *calculate(const gs_counted_loop *loop, const char *stem, uint32_t bits, const char *a, const char *b)
{
    gs_emitter *emitter = loop->emitter;
    return gs_compute(emitter, bits == 64 ? GS_DOUBLE : GS_WORD,
                      gs_arena_printf(emitter->twin->arena, "%s%u", stem, bits), "%s, %s", a ? a : "0", b ? b : "0");
}

void gs_require_ahead(gs_counted_loop *loop, const char *test, const char *a, const char *b)
{
    gs_emitter *emitter = loop->emitter;
    const char *holds =
        gs_compute(emitter, GS_PREDICATE, gs_arena_printf(emitter->twin->arena, "setp.%s", test), "%s, %s", a, b);
    loop->is_even =
        loop->is_even ? gs_compute(emitter, GS_PREDICATE, "and.pred", "%s, %s", loop->is_even, holds) : holds;
}

static const char *widened(const gs_counted_loop *loop, const char *word, bool is_signed)
{
    const char *in_register = gs_compute(loop->emitter, GS_WORD, "mov.b32", "%s", word);
    return gs_compute(loop->emitter, GS_DOUBLE, is_signed ? "cvt.s64.s32" : "cvt.u64.u32", "%s", in_register);
}

gs_progression gs_extend_progression(gs_counted_loop *loop, gs_progression value, bool is_signed)
{
    if (!value.first || (value.step && !loop->last_trip))
        return (gs_progression){0};
    value.first = widened(loop, value.first, is_signed);
    value.step = value.step ? widened(loop, value.step, true) : NULL;
    return value;
}

gs_progression gs_widen_progression(gs_counted_loop *loop, gs_progression value, bool is_signed)
{
    value = gs_extend_progression(loop, value, is_signed);
    if (!value.step)
        return value;
    const char *last =
        gs_compute(loop->emitter, GS_DOUBLE, "mad.lo.s64", "%s, %s, %s", value.step, loop->last_trip, value.first);
    gs_require_ahead(loop, "le.u64", is_signed ? calculate(loop, "add.s", 64, last, "0x80000000") : last, "0xffffffff");
    return value;
}

static gs_progression sum(const gs_counted_loop *loop, const char *stem, uint32_t bits, gs_progression a,
                          gs_progression b)
{
    if (!a.first || !b.first)
        return (gs_progression){0};
    bool adds = strcmp(stem, "add.s") == 0;
    const char *step = !b.step ? a.step : !a.step && adds ? b.step : calculate(loop, stem, bits, a.step, b.step);
    return (gs_progression){calculate(loop, stem, bits, a.first, b.first), step, a.pointer ? a.pointer : b.pointer,
                            a.pointer_count + b.pointer_count * (adds ? 1 : 2)};
}

static gs_progression scaled(const gs_counted_loop *loop, const char *stem, uint32_t bits, gs_progression value,
                             gs_progression factor)
{
    if (!value.first || !factor.first || factor.step)
        return (gs_progression){0};
    return (gs_progression){.first = calculate(loop, stem, bits, value.first, factor.first),
                            .step = value.step ? calculate(loop, stem, bits, value.step, factor.first) : NULL};
}

static gs_progression result_of(gs_counted_loop *loop, const gs_ptx_statement *writer)
{
    size_t use = position_of(loop, writer);
    gs_ptx_type type = gs_ptx_last_type(writer->text);
    uint32_t bits = writer->operands[0].reg->bits;
    bool is_wide = is(writer, "mul.wide") || is(writer, "mad.wide");
    bool multiplies = is_wide || is(writer, "mul.lo") || is(writer, "mad.lo");
    gs_progression a = gs_progression_of(loop, gs_ptx_operand_at(writer, 1), use);
    if (is(writer, "mov") || is(writer, "cvta.to.global") || is(writer, "cvta.global"))
        return bits == type.bits ? a : (gs_progression){0};
    if ((is(writer, "cvt.s64") || is(writer, "cvt.u64")) && type.bits == 32 &&
        writer->operands[1].kind == GS_PTX_REGISTER && writer->operands[1].reg->bits == 32)
        return gs_widen_progression(loop, a, type.family == 's');
    if (!a.first || !(multiplies || is(writer, "add") || is(writer, "sub") || is(writer, "shl")))
        return (gs_progression){0};
    gs_progression b = gs_progression_of(loop, gs_ptx_operand_at(writer, 2), use);
    if (is(writer, "shl"))
        return scaled(loop, "shl.b", bits, a, b);
    if (!multiplies)
        return sum(loop, is(writer, "add") ? "add.s" : "sub.s", bits, a, b);
    if (is_wide) {
        a = gs_widen_progression(loop, a, type.family == 's');
        b = gs_widen_progression(loop, b, type.family == 's');
    }
    gs_progression product = scaled(loop, "mul.lo.s", bits, b.step ? b : a, b.step ? a : b);
    if (writer->facts->operation != GS_PTX_MAD)
        return product;
    return sum(loop, "add.s", bits, product, gs_progression_of(loop, gs_ptx_operand_at(writer, 3), use));
}

/* A mov can read the bits of a float or a vector, but integer arithmetic cannot. */
static bool is_integer_register(const gs_ptx_operand *operand)
{
    if (operand->kind != GS_PTX_REGISTER || operand->prefix || operand->suffix || operand->value)
        return false;
    const char *declared = operand->reg->declaration->type;
    gs_ptx_type type = gs_ptx_type_named(declared, strlen(declared));
    return type.bits && type.family != 'f';
}

static bool is_steady(const gs_counted_loop *loop, const gs_ptx_operand *operand)
{
    return operand->kind == GS_PTX_INTEGER || (is_integer_register(operand) && !writer_in(loop, operand->reg));
}

/* Follows a register's new value back to its old one, through additions of what the loop does not change. */
static const char *step_of(gs_counted_loop *loop, const gs_ptx_register *reg)
{
    const char *step = NULL;
    for (const gs_ptx_statement *writer = writer_in(loop, reg); writer && writer != &several && loop->steps_left;) {
        size_t use = position_of(loop, writer);
        bool adds = is(writer, "add") && writer->operand_count == 3;
        size_t from = adds && is_steady(loop, &writer->operands[1]) ? 2 : 1;
        const gs_ptx_operand *source = gs_ptx_operand_at(writer, from);
        loop->steps_left--;
        if (!is_integer_register(source) || (adds ? !is_steady(loop, &writer->operands[3 - from]) : !is(writer, "mov")))
            return NULL;
        const char *added = adds ? gs_progression_of(loop, &writer->operands[3 - from], use).first : NULL;
        if (adds && !added)
            return NULL;
        step = step && added ? calculate(loop, "add.s", reg->bits, step, added) : step ? step : added;
        if (source->reg == reg)
            return step;
        writer = writer_in(loop, source->reg);
        if (writer && writer != &several && !gs_ptx_dominates(flow_of(loop), position_of(loop, writer), use))
            return NULL;
    }
    return NULL;
}

static bool is_warp_size(const gs_counted_loop *loop, const gs_ptx_register *reg, size_t use)
{
    const gs_ptx_statement *writer = gs_ptx_sole_writer(flow_of(loop), reg, use);
    const gs_ptx_operand *source = writer && is(writer, "mov") ? gs_ptx_operand_at(writer, 1) : NULL;
    return source && source->kind == GS_PTX_NAME && strcmp(source->name, "WARP_SZ") == 0;
}

gs_progression gs_progression_of(gs_counted_loop *loop, const gs_ptx_operand *operand, size_t use)
{
    if (!loop->steps_left || operand->prefix)
        return (gs_progression){0};
    loop->steps_left--;
    if (operand->kind == GS_PTX_INTEGER)
        return (gs_progression){.first = gs_literal(loop->emitter, operand->value)};
    if (operand->kind == GS_PTX_VARIABLE && operand->variable->space == GS_PTX_SHARED && !operand->value &&
        is(gs_statement_of(loop->emitter->unit, use), "mov")) {
        const gs_ptx_statement *move = gs_statement_of(loop->emitter->unit, use);
        gs_register_kind kind = gs_ptx_last_type(move->text).bits == 64 ? GS_DOUBLE : GS_WORD;
        return (gs_progression){.first = gs_compute(loop->emitter, kind, move->text, "%s", operand->variable->name)};
    }
    if (!is_integer_register(operand))
        return (gs_progression){0};
    const gs_ptx_register *reg = operand->reg;
    if (is_warp_size(loop, reg, use))
        return (gs_progression){.first = "32"};
    const gs_ptx_statement *writer = writer_in(loop, reg);
    bool has_bounds = loop->emitter->unit->values[reg->index].kind > GS_NUMBER;
    gs_progression value = {reg->name, NULL, has_bounds ? reg : NULL, has_bounds};
    if (!writer || writer == &several)
        return writer ? (gs_progression){0} : value;
    if (gs_ptx_dominates(flow_of(loop), position_of(loop, writer), use))
        return result_of(loop, writer);
    value.step = is_carried_to(loop, position_of(loop, writer), use) ? step_of(loop, reg) : NULL;
    return value.step ? value : (gs_progression){0};
}

/* The loop goes on while counter * direction < end * direction + slack; or, if it is exact, until the two are equal. */
typedef struct {
    const char *name, *opposite;
    int direction, slack;
} relation;

/* 32 bits: how far the counter has to go, or 0 if it is past the end. */
static const char *way_of(gs_counted_loop *loop, gs_ptx_type type, const char *from, const char *to, relation test)
{
    gs_emitter *emitter = loop->emitter;
    const char *way = calculate(loop, "sub.s", type.bits, to, from);
    if (test.direction) {
        const char *opcode = gs_arena_printf(emitter->twin->arena, "setp.%s.%c%u", test.slack ? "le" : "lt",
                                             type.family == 's' ? 's' : 'u', type.bits);
        const char *goes_on = gs_compute(emitter, GS_PREDICATE, opcode, "%s, %s", from, to);
        way = gs_compute(emitter, type.bits == 64 ? GS_DOUBLE : GS_WORD, type.bits == 64 ? "selp.b64" : "selp.b32",
                         "%s, 0, %s", way, goes_on);
        gs_require_ahead(loop, type.bits == 64 ? "lt.u64" : "lt.u32", way, MOST_TRIPS);
        way = type.bits == 64 ? gs_low_word(emitter, way) : way;
        return test.slack ? gs_compute(emitter, GS_WORD, "selp.b32", "%s, 0, %s",
                                       calculate(loop, "add.s", 32, way, "1"), goes_on)
                          : way;
    }
    gs_require_ahead(loop, type.bits == 64 ? "lt.u64" : "lt.u32", way, MOST_TRIPS);
    return type.bits == 64 ? gs_low_word(emitter, way) : way;
}

/* ptxas would divide even by a constant, if it had to work that out. */
static const char *trips_for(gs_counted_loop *loop, const char *way, const char *stride, bool is_exact)
{
    uint64_t known = is_literal(stride) ? strtoull(stride, NULL, 0) : 0;
    const char *rounded =
        is_exact ? way : calculate(loop, "add.s", 32, calculate(loop, "add.s", 32, way, stride), "-1");
    const char *trips =
        known && !(known & (known - 1))
            ? calculate(loop, "shr.u", 32, rounded, gs_literal(loop->emitter, __builtin_ctzll(known)))
            : calculate(loop, "div.u", 32, rounded, known ? stride : calculate(loop, "max.u", 32, stride, "1"));
    if (is_exact && known != 1)
        gs_require_ahead(loop, "eq.u32", calculate(loop, "mul.lo.s", 32, trips, stride), way);
    return trips;
}

static bool emit_count(gs_counted_loop *loop, gs_ptx_type type, gs_progression counter, const char *end, relation test)
{
    gs_emitter *emitter = loop->emitter;
    bool is_exact = !test.direction;
    bool is_signed = type.family == 's';
    if (is_exact && !is_literal(counter.step))
        return false;
    int direction = is_exact ? (counter.step[0] == '-' ? -1 : 1) : test.direction;
    if (type.bits == 64 && !is_exact) {
        gs_require_ahead(loop, "lt.u64", calculate(loop, "or.b", 64, counter.first, end), MOST_WIDE_COUNT);
        if (direction < 0 && !is_signed)
            return false;
    }
    const char *stride;
    if (is_literal(counter.step)) {
        uint64_t known = strtoull(counter.step, NULL, 0) * (uint64_t)direction;
        known = type.bits == 32 ? (uint32_t)known : known;
        if (known - 1 >= MOST_STEP)
            return false;
        stride = gs_literal(emitter, (int64_t)known);
    } else {
        stride = calculate(loop, "mul.lo.s", type.bits, counter.step, gs_literal(emitter, direction));
        gs_require_ahead(loop, type.bits == 64 ? "lt.u64" : "lt.u32", calculate(loop, "sub.s", type.bits, stride, "1"),
                         gs_literal(emitter, MOST_STEP));
        stride = type.bits == 64 ? gs_low_word(emitter, stride) : stride;
    }
    const char *way =
        way_of(loop, type, direction > 0 ? counter.first : end, direction > 0 ? end : counter.first, test);
    loop->last_trip = widened(loop, trips_for(loop, way, stride, is_exact), false);
    /* Single steps stop at the end itself, and so cannot wrap around. */
    if (!is_exact && type.bits == 32 && (test.slack || strcmp(stride, "1") != 0))
        gs_widen_progression(loop, counter, is_signed);
    return true;
}

static bool count_by(gs_counted_loop *loop, const gs_ptx_statement *test, bool goes_on_if_true)
{
    static const relation relations[] = {{"setp.lt", "setp.ge", 1, 0},
                                         {"setp.le", "setp.gt", 1, 1},
                                         {"setp.gt", "setp.le", -1, 0},
                                         {"setp.ge", "setp.lt", -1, 1},
                                         {"setp.ne", "setp.eq", 0, 0}};
    for (size_t i = 0; i < GS_COUNT_OF(relations) && test->operand_count == 3; i++) {
        if (!is(test, goes_on_if_true ? relations[i].name : relations[i].opposite))
            continue;
        gs_progression a = gs_progression_of(loop, &test->operands[1], position_of(loop, test));
        gs_progression b = gs_progression_of(loop, &test->operands[2], position_of(loop, test));
        relation found = relations[i];
        found.direction *= a.step ? 1 : -1;
        return a.first && b.first && !a.step != !b.step &&
               emit_count(loop, gs_ptx_last_type(test->text), a.step ? a : b, a.step ? b.first : a.first, found);
    }
    return false;
}

bool gs_count_trips(gs_counted_loop *loop)
{
    GS_EACH (gs_ptx_block *, block, loop->header->loop) {
        const gs_ptx_statement *branch = gs_ptx_last_instruction(flow_of(loop), *block);
        if (!branch || branch->facts->operation != GS_PTX_BRANCH || !branch->guard || (*block)->successors.count != 2)
            continue;
        loop->exit_test = position_of(loop, branch);
        bool stays_if_taken = gs_is_in_counted_loop(loop, (*block)->successors.items[1]);
        const gs_ptx_statement *test = writer_in(loop, branch->guard);
        if (stays_if_taken != gs_is_in_counted_loop(loop, (*block)->successors.items[0]) && test && test != &several &&
            is_in_every_trip(loop, loop->exit_test) &&
            gs_ptx_dominates(flow_of(loop), position_of(loop, test), loop->exit_test) &&
            count_by(loop, test, stays_if_taken != branch->guard_is_negated))
            return true;
    }
    return false;
}
