/* Arithmetic and logic on integers and predicates. A result is cut to its register's width as it is written. */
#include "device/numbers.h"
#include "device/opcodes.h"
#include "device/thread.h"

enum { ADD, SUB, AND, OR, XOR, NOT, NEG, ABS, MIN, MAX, DIV, REM, SHL, SHR, LOW, HIGH, WIDE, CVT };
enum { POPC, CLZ, BREV, BFIND, BFIND_SHIFT, BFE, BFI, BMSK, PRMT, FUNNEL_LEFT, FUNNEL_RIGHT };

static uint64_t high_product(gs_ptx_type type, uint64_t a, uint64_t b)
{
    if (type.bits < 64)
        return a * b >> type.bits;
    __extension__ typedef unsigned __int128 wide;
    return (uint64_t)((type.family == 's' ? (wide)(int64_t)a * (wide)(int64_t)b : (wide)a * b) >> 64);
}

/* PTX leaves division by zero open, and does not trap. */
static uint64_t quotient(gs_ptx_type type, uint64_t a, uint64_t b)
{
    if (!b)
        return UINT64_MAX;
    if (type.family != 's')
        return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t shifted_right(gs_ptx_type type, uint64_t a, uint32_t count)
{
    if (type.family == 's')
        return (uint64_t)((int64_t)a >> (count < 64 ? count : 63));
    return count < 64 ? a >> count : 0;
}

/* mul is mad with nothing to add. */
static uint64_t arithmetic_result(const vm_instruction *instruction, uint64_t a, uint64_t raw_b, uint64_t addend)
{
    gs_ptx_type type = instruction->source_type;
    uint64_t b = vm_extend(type, raw_b);
    a = vm_extend(type, a);
    switch (instruction->opcode->variant) {
    case ADD:
        return a + b;
    case SUB:
        return a - b;
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    case NOT:
        return ~a;
    case NEG:
        return -a;
    case ABS:
        return (int64_t)a < 0 ? -a : a;
    case MIN:
        return vm_is_less(type, a, b) ? a : b;
    case MAX:
        return vm_is_less(type, a, b) ? b : a;
    case DIV:
        return quotient(type, a, b);
    case REM:
        return a - quotient(type, a, b) * b;
    case SHL:
        return (uint32_t)raw_b < 64 ? a << (uint32_t)raw_b : 0;
    case SHR:
        return shifted_right(type, a, (uint32_t)raw_b);
    case HIGH:
        return high_product(type, a, b) + addend;
    case CVT:
        return vm_extend(instruction->type, a);
    default:
        return a * b + addend;
    }
}

/* A pointer that is moved, rounded or clamped keeps its object. What is made from two pointers is a number. */
static const vm_object *object_of_result(int operation, const vm_value *a, const vm_value *b, const vm_value *addend,
                                         uint64_t result)
{
    switch (operation) {
    case ADD:
    case OR:
        return a->object && b->object ? NULL : a->object ? a->object : b->object;
    case SUB:
    case CVT:
        return b->object ? NULL : a->object;
    case AND:
        return b->object || (int32_t)b->bits >= 0 ? NULL : a->object;
    case MIN:
    case MAX:
        return result == a->bits ? a->object : b->object;
    default:
        return addend->object;
    }
}

static void arithmetic(vm_thread *thread, const vm_instruction *instruction)
{
    const vm_operand *operands = instruction->operands;
    vm_value a = vm_read(thread, &operands[1]);
    vm_value b = vm_read(thread, &operands[2]);
    vm_value addend = vm_read(thread, &operands[3]);
    vm_value result = {arithmetic_result(instruction, a.bits, b.bits, addend.bits), NULL};
    if (thread->grid->launch->oracle)
        result.object = object_of_result(instruction->opcode->variant, &a, &b, &addend, result.bits);
    vm_write(thread, operands, result);
}

static uint64_t highest_bit(uint64_t bits)
{
    return bits ? 63 - (uint64_t)__builtin_clzll(bits) : UINT64_MAX;
}

static uint64_t field_mask(uint64_t position, uint64_t length)
{
    return position < 64 ? vm_ones(length) << position : 0;
}

static uint64_t extracted(gs_ptx_type type, uint64_t a, uint32_t position, uint32_t length)
{
    gs_ptx_type field = {length < 64 ? length : 64, type.family};
    return length ? vm_extend(field, shifted_right(type, a, position)) : 0;
}

static uint64_t permuted(uint64_t bytes, uint64_t selectors)
{
    uint64_t result = 0;
    for (uint32_t i = 0; i < 4; i++, selectors >>= 4) {
        uint64_t byte = bytes >> 8 * (selectors & 7) & 0xff;
        result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t bit_result(int operation, gs_ptx_type type, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    uint64_t found = highest_bit(type.family == 's' && (int64_t)a < 0 ? ~a : a);
    uint64_t reversed = 0;
    switch (operation) {
    case POPC:
        return (uint64_t)__builtin_popcountll(a);
    case CLZ:
        return type.bits - 1 - found;
    case BREV:
        for (uint32_t i = 0; i < type.bits; i++)
            reversed = reversed << 1 | (a >> i & 1);
        return reversed;
    case BFIND:
        return found;
    case BFIND_SHIFT:
        return found == UINT64_MAX ? found : type.bits - 1 - found;
    case BFE:
        return extracted(type, a, b & 0xff, c & 0xff);
    case BFI:
        return b ^ ((b ^ a << c % 64) & field_mask(c & 0xff, d & 0xff));
    case BMSK:
        return field_mask(a, (uint32_t)b);
    case PRMT:
        return permuted(b << 32 | a, c);
    case FUNNEL_LEFT:
        return (b << 32 | a) << c % 32 >> 32;
    default:
        return (b << 32 | a) >> c % 32;
    }
}

static void bit_operation(vm_thread *thread, const vm_instruction *instruction)
{
    const vm_operand *operands = instruction->operands;
    gs_ptx_type type = instruction->type;
    vm_write_number(thread, operands,
                    bit_result(instruction->opcode->variant, type, vm_extend(type, vm_read(thread, &operands[1]).bits),
                               vm_read(thread, &operands[2]).bits, vm_read(thread, &operands[3]).bits,
                               vm_read(thread, &operands[4]).bits));
}

const vm_opcode vm_integer_opcodes[] = {
    {"add", arithmetic, ADD},
    {"sub", arithmetic, SUB},
    {"and", arithmetic, AND},
    {"or", arithmetic, OR},
    {"xor", arithmetic, XOR},
    {"not", arithmetic, NOT},
    {"neg", arithmetic, NEG},
    {"abs", arithmetic, ABS},
    {"min", arithmetic, MIN},
    {"max", arithmetic, MAX},
    {"div", arithmetic, DIV},
    {"rem", arithmetic, REM},
    {"shl", arithmetic, SHL},
    {"shr", arithmetic, SHR},
    {"cvt", arithmetic, CVT},
    {"mul.lo", arithmetic, LOW},
    {"mul.hi", arithmetic, HIGH},
    {"mul.wide", arithmetic, WIDE},
    {"mad.lo", arithmetic, LOW},
    {"mad.hi", arithmetic, HIGH},
    {"mad.wide", arithmetic, WIDE},
    {"popc", bit_operation, POPC},
    {"clz", bit_operation, CLZ},
    {"brev", bit_operation, BREV},
    {"bfind", bit_operation, BFIND},
    {"bfind.shiftamt", bit_operation, BFIND_SHIFT},
    {"bfe", bit_operation, BFE},
    {"bfi", bit_operation, BFI},
    {"bmsk.clamp", bit_operation, BMSK},
    {"prmt", bit_operation, PRMT},
    {"shf.l.wrap", bit_operation, FUNNEL_LEFT},
    {"shf.r.wrap", bit_operation, FUNNEL_RIGHT},
    {0},
};
