/* Integer and predicate instructions. One is modelled only if its opcode, less its types, is listed here letter for
 * letter, so a modifier that changes its meaning makes its result unknown. */
#include <stdlib.h>
#include <string.h>

#include "prove/ptx/lowering.h"
#include "ptx/idioms.h"

enum { LONGEST_STEM = 32, MUL24_BITS = 24, MOST_TERMS = 16 };

typedef struct {
    gs_lowering *at;
    const gs_ptx_statement *statement;
    char stem[LONGEST_STEM];
    gs_ptx_type type; /* the last */
    uint32_t result_bits;
} instruction;

static bool find_stem(instruction *it)
{
    size_t used = 0;
    for (const char *part = it->statement->text; *part;) {
        size_t length = 1 + strcspn(part + 1, ".");
        gs_ptx_type type = gs_ptx_type_named(part, length);
        if (type.family == 'f' || type.bits > 64 || used + length >= LONGEST_STEM)
            return false;
        if (type.bits) {
            it->type = type;
        } else {
            memcpy(it->stem + used, part, length);
            used += length;
        }
        part += length;
    }
    return it->type.bits;
}

static bool is(const instruction *it, const char *stem)
{
    return strcmp(it->stem, stem) == 0;
}

static gs_proof_source operand(const instruction *it, size_t position, uint32_t bits)
{
    return gs_number_source(it->at, gs_ptx_operand_at(it->statement, position), bits);
}

static gs_proof_source truth(const instruction *it, size_t position)
{
    return gs_truth_source(it->at, gs_ptx_operand_at(it->statement, position));
}

static gs_proof_source step(const instruction *it, gs_action action, uint32_t bits, gs_proof_source a,
                            gs_proof_source b)
{
    return gs_lower_step(it->at, bits,
                         (gs_operation){action, (uint16_t)bits, .is_signed = it->type.family == 's', .a = a, .b = b});
}

static gs_proof_source extended(const instruction *it, gs_proof_source value, gs_ptx_type from, uint32_t to_bits)
{
    return gs_lower_step(
        it->at, to_bits,
        (gs_operation){GS_DO_EXTEND, (uint16_t)from.bits, .is_signed = from.family == 's', .a = value});
}

static gs_proof_source negated(gs_proof_source predicate)
{
    predicate.is_negated = !predicate.is_negated;
    return predicate;
}

static gs_proof_source both(const instruction *it, gs_proof_source a, gs_proof_source b)
{
    return step(it, GS_DO_BOTH, 1, a, b);
}

/* `name` is "and", "or" or "xor". */
static gs_proof_source combined(const instruction *it, const char *name, gs_proof_source a, gs_proof_source b)
{
    if (strcmp(name, "and") == 0)
        return both(it, a, b);
    if (strcmp(name, "or") == 0)
        return negated(both(it, negated(a), negated(b)));
    if (strcmp(name, "xor") != 0)
        return (gs_proof_source){0};
    gs_proof_source only_a = both(it, a, negated(b));
    return combined(it, "or", only_a, both(it, negated(a), b));
}

static gs_proof_source logic(const instruction *it)
{
    if (is(it, "mov") || is(it, "not"))
        return is(it, "mov") ? truth(it, 1) : negated(truth(it, 1));
    return combined(it, it->stem, truth(it, 1), truth(it, 2));
}

/* Several indices are tested against a power of two by their `or`, which is at least each of them. So this adds to
 * the test `is_below` the same test of each term, which follows from it. */
static gs_proof_source with_terms_below(const instruction *it, gs_operation test, const gs_ptx_operand *sum, size_t use,
                                        gs_proof_source is_below, int *terms_left)
{
    const gs_ptx_flow *flow = &it->at->flow;
    const gs_ptx_statement *writer = sum->kind == GS_PTX_REGISTER ? gs_ptx_sole_writer(flow, sum->reg, use) : NULL;
    if (!writer || writer->facts->operation != GS_PTX_OR || sum->prefix || sum->suffix || *terms_left <= 0) {
        test.a = gs_number_source(it->at, sum, test.bits);
        return use == it->at->statement ? is_below : both(it, is_below, gs_lower_step(it->at, 1, test));
    }
    --*terms_left;
    use = (size_t)(writer - flow->function->statements.items);
    for (size_t i = 1; i <= 2; i++) {
        const gs_ptx_operand *term = gs_ptx_operand_at(writer, i);
        if (term->kind == GS_PTX_REGISTER && gs_ptx_sole_writer(flow, term->reg, use))
            is_below = with_terms_below(it, test, term, use, is_below, terms_left);
    }
    return is_below;
}

static gs_proof_source comparison(const instruction *it)
{
    static const struct {
        char name[sizeof "setp.eq"];
        gs_action action;
        bool swaps, negates, is_unsigned;
    } tests[] = {
        {"setp.eq", GS_DO_EQUAL, false, false, false}, {"setp.ne", GS_DO_EQUAL, false, true, false},
        {"setp.lt", GS_DO_LESS, false, false, false},  {"setp.ge", GS_DO_LESS, false, true, false},
        {"setp.gt", GS_DO_LESS, true, false, false},   {"setp.le", GS_DO_LESS, true, true, false},
        {"setp.lo", GS_DO_LESS, false, false, true},   {"setp.hs", GS_DO_LESS, false, true, true},
        {"setp.hi", GS_DO_LESS, true, false, true},    {"setp.ls", GS_DO_LESS, true, true, true},
    };
    const char *rest = it->stem + strlen(tests[0].name);
    for (size_t i = 0; i < GS_COUNT_OF(tests); i++) {
        if (strncmp(it->stem, tests[i].name, strlen(tests[i].name)) != 0 || (*rest && *rest != '.'))
            continue;
        gs_operation test = {tests[i].action, (uint16_t)it->type.bits,
                             .is_signed = it->type.family == 's' && !tests[i].is_unsigned,
                             .a = operand(it, tests[i].swaps ? 2 : 1, it->type.bits)};
        test.b = operand(it, tests[i].swaps ? 1 : 2, it->type.bits);
        gs_proof_source result = gs_lower_step(it->at, 1, test);
        if (test.action == GS_DO_LESS && !test.is_signed && !tests[i].swaps && test.b.kind == GS_FROM_CONSTANT &&
            __builtin_popcountll((uint64_t)test.b.constant) == 1)
            result = with_terms_below(it, test, gs_ptx_operand_at(it->statement, 1), it->at->statement, result,
                                      &(int){MOST_TERMS});
        result.is_negated = tests[i].negates;
        return *rest ? combined(it, rest + 1, result, truth(it, 3)) : result;
    }
    return (gs_proof_source){0};
}

/* mul, mad, mul24 and mad24. */
static gs_proof_source product(const instruction *it)
{
    const char *mode = it->stem + strlen("mul");
    uint32_t bits = it->type.bits;
    uint32_t result_bits = strcmp(mode, ".wide") == 0 ? 2 * bits : bits;
    bool is_short = strcmp(mode, "24.lo") == 0;
    bool is_high = strcmp(mode, ".hi") == 0;
    if (result_bits != it->result_bits || !(result_bits > bits || is_short || is_high || strcmp(mode, ".lo") == 0))
        return (gs_proof_source){0};
    gs_proof_source factors[2];
    for (size_t i = 0; i < 2; i++) {
        factors[i] = operand(it, 1 + i, bits);
        if (result_bits > bits || is_short)
            factors[i] =
                extended(it, factors[i], (gs_ptx_type){is_short ? MUL24_BITS : bits, it->type.family}, result_bits);
    }
    gs_proof_source result =
        step(it, is_high ? GS_DO_MULTIPLY_HIGH : GS_DO_MULTIPLY, result_bits, factors[0], factors[1]);
    return it->stem[1] == 'a' ? step(it, GS_DO_ADD, result_bits, result, operand(it, 3, result_bits)) : result;
}

static gs_proof_source conversion(const instruction *it)
{
    gs_ptx_type to = gs_ptx_first_type(it->statement->text);
    if (to.bits > it->result_bits || to.family == 'p')
        return (gs_proof_source){0};
    gs_proof_source value = operand(it, 1, it->type.bits);
    if (to.bits > it->type.bits)
        value = extended(it, value, it->type, to.bits);
    return it->result_bits > to.bits ? extended(it, value, to, it->result_bits) : value;
}

static gs_proof_source space_conversion(const instruction *it)
{
    gs_operation operation = {gs_ptx_has_modifier(it->stem, ".to") ? GS_DO_FROM_GENERIC : GS_DO_TO_GENERIC, 64,
                              .space = gs_ptx_space_of(it->stem), .a = operand(it, 1, 64)};
    if (it->type.bits != 64)
        return (gs_proof_source){0};
    return operation.space == GS_PTX_GLOBAL ? operation.a : gs_lower_step(it->at, 64, operation);
}

/* A stack object reaches up to the next one. */
static gs_proof_source frame_slot(const instruction *it, uint64_t offset)
{
    gs_lowering *at = it->at;
    if (!at->frame || offset >= at->frame->size_bytes)
        return (gs_proof_source){0};
    uint64_t end = at->frame->size_bytes;
    GS_EACH (const uint64_t, start, at->frame_slots)
        if (*start > offset && *start < end)
            end = *start;
    gs_operation start = {GS_DO_START_SLOT, 64, .a = operand(it, 1, 64),
                          .b = gs_object_source(at, at->frame, offset, end - offset)};
    start.c = gs_object_source(at, at->frame, 0, at->frame->size_bytes);
    return gs_lower_step(at, 64, start);
}

static gs_proof_source bit_field(const instruction *it)
{
    gs_proof_source position = operand(it, 2, 32);
    gs_proof_source length = operand(it, 3, 32);
    uint32_t bits = it->type.bits;
    if (position.kind != GS_FROM_CONSTANT || length.kind != GS_FROM_CONSTANT || position.constant < 0 ||
        length.constant < 1 || length.constant >= bits || position.constant + length.constant > bits)
        return (gs_proof_source){0};
    gs_proof_source shifted = step(it, GS_DO_SHIFT_RIGHT, bits, operand(it, 1, bits), position);
    return extended(it, shifted, (gs_ptx_type){(uint32_t)length.constant, it->type.family}, bits);
}

static gs_proof_source same_width(const instruction *it)
{
    static const struct {
        const char *stem;
        gs_action action;
    } binary[] = {{"add", GS_DO_ADD}, {"sub", GS_DO_SUBTRACT},   {"div", GS_DO_DIVIDE},     {"rem", GS_DO_REMAINDER},
                  {"min", GS_DO_MIN}, {"max", GS_DO_MAX},        {"and", GS_DO_AND},        {"or", GS_DO_OR},
                  {"xor", GS_DO_XOR}, {"shl", GS_DO_SHIFT_LEFT}, {"shr", GS_DO_SHIFT_RIGHT}};
    uint32_t bits = it->type.bits;
    gs_proof_source a = operand(it, 1, bits);
    for (size_t i = 0; i < GS_COUNT_OF(binary) && it->statement->operand_count == 3; i++)
        if (is(it, binary[i].stem))
            return step(it, binary[i].action, bits, a,
                        operand(it, 2, binary[i].action >= GS_DO_SHIFT_LEFT ? 32 : bits));
    if (is(it, "neg") || is(it, "not"))
        return step(it, GS_DO_SUBTRACT, bits, gs_constant_source(is(it, "neg") ? 0 : -1), a);
    if (is(it, "abs"))
        return step(it, GS_DO_MAX, bits, a, step(it, GS_DO_SUBTRACT, bits, gs_constant_source(0), a));
    if (is(it, "selp"))
        return gs_lower_step(
            it->at, bits,
            (gs_operation){GS_DO_SELECT, (uint16_t)bits, .a = a, .b = operand(it, 2, bits), .c = truth(it, 3)});
    if (is(it, "bfe"))
        return bit_field(it);
    return is(it, "mov") ? a : (gs_proof_source){0};
}

static gs_proof_source number(const instruction *it)
{
    uint64_t offset = 0;
    if (is(it, "cvt"))
        return conversion(it);
    if (strncmp(it->stem, "mul", 3) == 0 || strncmp(it->stem, "mad", 3) == 0)
        return product(it);
    if (is(it, "popc") || is(it, "clz"))
        return step(it, GS_DO_UP_TO, it->result_bits, gs_constant_source(it->type.bits), (gs_proof_source){0});
    if (it->type.bits != it->result_bits)
        return (gs_proof_source){0};
    if (it->statement->facts->operation == GS_PTX_CVTA)
        return space_conversion(it);
    return gs_starts_slot(it->statement, &offset) ? frame_slot(it, offset) : same_width(it);
}

/* sinf and its kin index an array by the exponent of an argument that they have found to be large. So one fact about
 * floats is modelled: with an exponent below that of 2, a magnitude is less than any constant from 2 up. */
static gs_proof_source test_of_magnitude(instruction *it)
{
    enum { FRACTION_BITS = 23, EXPONENT_MASK = 255, EXPONENT_OF_2 = 128 };
    const char *opcode = it->statement->text;
    bool is_less = gs_ptx_has_modifier(opcode, ".lt") || gs_ptx_has_modifier(opcode, ".ltu");
    bool is_not_less = gs_ptx_has_modifier(opcode, ".ge") || gs_ptx_has_modifier(opcode, ".geu");
    const gs_ptx_operand *size = gs_ptx_operand_at(it->statement, 1);
    const gs_ptx_operand *limit = gs_ptx_operand_at(it->statement, 2);
    if (is_less == is_not_less || it->statement->operand_count != 3 || size->kind != GS_PTX_REGISTER || size->prefix ||
        size->suffix || limit->kind != GS_PTX_NAME || limit->prefix || strncmp(limit->name, "0f", 2) != 0)
        return (gs_proof_source){0};
    unsigned long exponent = strtoul(limit->name + 2, NULL, 16) >> FRACTION_BITS;
    const gs_ptx_operand *value = gs_ptx_magnitude_of(&it->at->flow, size->reg, it->at->statement);
    if (!value || exponent < EXPONENT_OF_2 || exponent >= EXPONENT_MASK)
        return (gs_proof_source){0};
    it->type = (gs_ptx_type){32, 'u'};
    gs_proof_source own =
        step(it, GS_DO_SHIFT_RIGHT, 32, gs_number_source(it->at, value, 32), gs_constant_source(FRACTION_BITS));
    own = step(it, GS_DO_AND, 32, own, gs_constant_source(EXPONENT_MASK));
    gs_proof_source is_small =
        gs_lower_step(it->at, 1, (gs_operation){GS_DO_LESS, 32, .a = own, .b = gs_constant_source(EXPONENT_OF_2)});
    gs_proof_source is_large = both(it, negated(is_small), (gs_proof_source){0});
    return is_less ? negated(is_large) : is_large;
}

bool gs_lower_arithmetic(gs_lowering *at)
{
    instruction it = {.at = at, .statement = gs_lowered_statement(at)};
    const gs_ptx_operand *destination = gs_ptx_destination(it.statement);
    uint32_t slot = destination ? gs_slot_of(at, destination) : GS_NO_SLOT;
    bool tests_floats =
        it.statement->facts->operation == GS_PTX_SETP && gs_ptx_has_modifier(it.statement->text, ".f32");
    if (slot == GS_NO_SLOT || !(tests_floats || find_stem(&it)))
        return false;
    it.result_bits = destination->reg->bits;
    gs_proof_source value = {0};
    if (tests_floats)
        value = test_of_magnitude(&it);
    else if (it.result_bits == 1)
        value = it.type.family == 'p' ? logic(&it) : comparison(&it);
    else if (it.type.family != 'p')
        value = number(&it);
    if (value.kind != GS_FROM_NOWHERE)
        gs_lower_result(at, slot, value);
    return value.kind != GS_FROM_NOWHERE;
}
