/* Instructions that pass values on, choose between them or compare them, whatever their type. */
#include <math.h>

#include "device/numbers.h"
#include "device/opcodes.h"
#include "device/thread.h"

enum { ALONE, WITH_AND, WITH_OR, WITH_XOR };
enum { TO_GENERIC, FROM_GENERIC };

static void move(vm_thread *thread, const vm_instruction *instruction)
{
    const vm_operand *to = &instruction->operands[0];
    const vm_operand *from = &instruction->operands[1];
    vm_value value = vm_read(thread, from);
    for (uint32_t i = 0; from->kind == VM_ITEMS && i < from->index; i++) {
        uint32_t item_bits = instruction->type.bits / from->index;
        value.bits |= (vm_read(thread, &from->items[i]).bits & vm_ones(item_bits)) << i * item_bits;
    }
    for (uint32_t i = 0; to->kind == VM_ITEMS && i < to->index; i++)
        vm_write_number(thread, &to->items[i], value.bits >> i * (instruction->type.bits / to->index));
    vm_write(thread, to, value);
}

static void choose(vm_thread *thread, const vm_instruction *instruction)
{
    const vm_operand *operands = instruction->operands;
    vm_write(thread, operands, vm_read(thread, &operands[vm_read(thread, &operands[3]).bits ? 1 : 2]));
}

static unsigned outcome_of(gs_ptx_type type, uint64_t a, uint64_t b)
{
    if (type.family != 'f')
        return vm_is_less(type, a, b) ? VM_LESS : vm_is_less(type, b, a) ? VM_GREATER : VM_EQUAL;
    double x = vm_to_float(type.bits, a);
    double y = vm_to_float(type.bits, b);
    return isunordered(x, y) ? VM_UNORDERED : x < y ? VM_LESS : x > y ? VM_GREATER : VM_EQUAL;
}

static bool combined(int how, bool holds, bool other)
{
    return how == WITH_AND ? holds && other : how == WITH_OR ? holds || other : holds != other;
}

static void compare(vm_thread *thread, const vm_instruction *instruction)
{
    const vm_operand *operands = instruction->operands;
    int how = instruction->opcode->variant;
    bool other = vm_read(thread, &operands[3]).bits;
    bool holds = instruction->comparison &
                 outcome_of(instruction->type, vm_read(thread, &operands[1]).bits, vm_read(thread, &operands[2]).bits);
    vm_write_number(thread, vm_item(operands, 0), combined(how, holds, other));
    vm_write_number(thread, vm_item(operands, 1), combined(how, !holds, other));
}

static void convert_address(vm_thread *thread, const vm_instruction *instruction)
{
    vm_value address = vm_read(thread, &instruction->operands[1]);
    if (vm_has_window(instruction->space)) {
        uint64_t window = VM_WINDOW(instruction->space);
        address.bits += instruction->opcode->variant == TO_GENERIC ? window : -window;
    }
    vm_write(thread, instruction->operands, address);
}

static void test_space(vm_thread *thread, const vm_instruction *instruction)
{
    gs_ptx_space space = vm_space_at(vm_read(thread, &instruction->operands[1]).bits);
    vm_write_number(thread, instruction->operands,
                    space == instruction->space || (space == GS_PTX_PARAM && instruction->space == GS_PTX_GLOBAL));
}

const vm_opcode vm_move_opcodes[] = {
    {"mov", move, 0},
    {"selp", choose, 0},
    {"setp", compare, ALONE},
    {"setp.and", compare, WITH_AND},
    {"setp.or", compare, WITH_OR},
    {"setp.xor", compare, WITH_XOR},
    {"cvta", convert_address, TO_GENERIC},
    {"cvta.to", convert_address, FROM_GENERIC},
    {"isspacep", test_space, 0},
    {0},
};
