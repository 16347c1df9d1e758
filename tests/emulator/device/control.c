/* Branches, calls, and the ways in which a thread ends. */
#include "device/control.h"

#include <stdlib.h>

#include "device/access.h"
#include "device/meetings.h"
#include "device/memory.h"
#include "device/opcodes.h"
#include "device/services.h"
#include "device/stop.h"

enum { RETURN_ADDRESS_BYTES = 16, WORD_BYTES = 8 };

static void jump(vm_thread *thread, uint64_t statement)
{
    const vm_instruction *target = &thread->frame->routine->instructions[statement];
    thread->trips_left -= target < thread->next;
    thread->next = target;
}

static void branch(vm_thread *thread, const vm_instruction *instruction)
{
    jump(thread, instruction->operands[0].constant.bits);
}

/* The list of targets is the statement after its label. */
static void branch_by_index(vm_thread *thread, const vm_instruction *instruction)
{
    const vm_instruction *list = &thread->frame->routine->instructions[instruction->operands[1].constant.bits + 1];
    uint32_t index = (uint32_t)vm_read(thread, instruction->operands).bits;
    if (index < list->statement->operand_count)
        jump(thread, list->operands[index].constant.bits);
    else
        vm_fault(thread, VM_TRAPPED);
}

static vm_object *objects_of(vm_oracle *oracle, const vm_frame *frame)
{
    const vm_routine *routine = frame->routine;
    vm_object *objects = GS_NEW(&oracle->arena, vm_object, routine->slots.count + 1);
    for (size_t i = 0; i < routine->slots.count; i++) {
        const vm_slot *slot = &routine->slots.items[i];
        objects[i] = (vm_object){.name = slot->variable->name,
                                 .base = VM_WINDOW(GS_PTX_LOCAL) + frame->stack_base + slot->offset,
                                 .size_bytes = slot->variable->size_bytes};
    }
    return objects;
}

bool vm_enter(vm_thread *thread, const vm_routine *routine)
{
    vm_frame *caller = thread->frame;
    uint32_t base = caller ? caller->stack_base + caller->routine->frame_bytes + RETURN_ADDRESS_BYTES : VM_STACK_START;
    if (base + routine->frame_bytes > thread->grid->stack_end) {
        vm_fault(thread, VM_BAD_ADDRESS);
        return false;
    }
    size_t count = routine->function->registers.count;
    vm_frame *frame = vm_zeroed(1, sizeof *frame + count * sizeof(vm_value));
    *frame =
        (vm_frame){.routine = routine, .caller = caller, .call = caller ? thread->next - 1 : NULL, .stack_base = base};
    for (size_t i = 0; i < count; i++)
        frame->registers[i].bits =
            UINT64_MAX / 0xff * VM_JUNK >> (64 - routine->function->registers.items[i]->bits) % 64;
    vm_oracle *oracle = thread->grid->launch->oracle;
    frame->objects = oracle ? objects_of(oracle, frame) : NULL;
    thread->frame = frame;
    thread->next = routine->instructions;
    return true;
}

static void drop_frame(vm_thread *thread)
{
    vm_frame *frame = thread->frame;
    for (size_t i = 0; frame->objects && i < frame->routine->slots.count; i++)
        frame->objects[i].is_dead = true;
    thread->frame = frame->caller;
    free(frame);
}

void vm_drop_frames(vm_thread *thread)
{
    while (thread->frame)
        drop_frame(thread);
}

/* An argument or a result: a register, a constant, or a .param variable of any size. */
typedef struct {
    vm_frame *frame;
    const vm_operand *operand;
} place;

static uint32_t size_of(place at)
{
    bool is_slot = at.operand->kind == VM_SLOT;
    return is_slot ? (uint32_t)at.frame->routine->slots.items[at.operand->index].variable->size_bytes : WORD_BYTES;
}

static unsigned char *slot_bytes(const vm_thread *thread, place at, uint32_t offset)
{
    return thread->stack + (vm_read_in(thread, at.frame, at.operand).bits - VM_STACK_START) + offset;
}

static uint32_t word_bytes(place at, uint32_t offset)
{
    return size_of(at) - offset < WORD_BYTES ? size_of(at) - offset : WORD_BYTES;
}

static vm_value take(const vm_thread *thread, place from, uint32_t offset)
{
    if (from.operand->kind != VM_SLOT)
        return vm_read_in(thread, from.frame, from.operand);
    return vm_load(thread, slot_bytes(thread, from, offset), word_bytes(from, offset));
}

static void put(const vm_thread *thread, place to, uint32_t offset, vm_value value)
{
    if (to.operand->kind == VM_SLOT)
        vm_store(thread, slot_bytes(thread, to, offset), word_bytes(to, offset), value);
    else
        vm_write_in(to.frame, to.operand, value);
}

static void hand_over(const vm_thread *thread, place to, place from)
{
    for (uint32_t offset = 0; offset < size_of(to) && offset < size_of(from); offset += WORD_BYTES)
        put(thread, to, offset, take(thread, from, offset));
}

static void call_service(vm_thread *thread, const char *name, const vm_operand *results, const vm_operand *arguments)
{
    vm_value values[VM_SERVICE_ARGUMENTS];
    for (uint32_t i = 0; i < VM_SERVICE_ARGUMENTS; i++)
        values[i] = take(thread, (place){thread->frame, vm_item(arguments, i)}, 0);
    vm_value result = vm_serve(thread, name, values);
    if (results->kind == VM_ITEMS)
        put(thread, (place){thread->frame, vm_item(results, 0)}, 0, result);
}

static void call(vm_thread *thread, const vm_instruction *instruction)
{
    const vm_operand *callee = &instruction->operands[instruction->operands[0].kind == VM_ITEMS];
    const vm_operand *arguments = callee + 1;
    uint32_t count = arguments->kind == VM_ITEMS ? arguments->index : 0;
    const gs_ptx_function *function =
        vm_function_at(thread->grid->launch->kernel->module, vm_read(thread, callee).bits);
    const vm_routine *routine = vm_routine_of(thread->grid->launch->kernel, function);
    if (!routine && callee->kind == VM_CONSTANT) {
        call_service(thread, function->name, instruction->operands, arguments);
        return;
    }
    if (!routine || count < function->parameters.count)
        vm_stop("the call at line %u of the PTX of %s fits no function of its module", instruction->statement->ptx_line,
                thread->frame->routine->function->name);
    vm_frame *caller = thread->frame;
    if (!vm_enter(thread, routine))
        return;
    for (uint32_t i = 0; i < function->parameters.count; i++)
        hand_over(thread, (place){thread->frame, &routine->parameters[i]}, (place){caller, &arguments->items[i]});
}

static void end_thread(vm_thread *thread, const vm_instruction *instruction)
{
    (void)instruction;
    vm_drop_frames(thread);
    vm_leave_meetings(thread);
}

static void return_to_caller(vm_thread *thread, const vm_instruction *instruction)
{
    vm_frame *frame = thread->frame;
    if (!frame->caller) {
        end_thread(thread, instruction);
        return;
    }
    const vm_operand *results = frame->call->operands;
    for (uint32_t i = 0; results->kind == VM_ITEMS && i < frame->routine->function->results.count; i++)
        hand_over(thread, (place){frame->caller, vm_item(results, i)}, (place){frame, &frame->routine->results[i]});
    thread->next = frame->call + 1;
    drop_frame(thread);
}

static void trap(vm_thread *thread, const vm_instruction *instruction)
{
    (void)instruction;
    vm_fault(thread, VM_TRAPPED);
}

const vm_opcode vm_control_opcodes[] = {
    {"bra", branch, 0},      {"brx.idx", branch_by_index, 0},
    {"call", call, 0},       {"ret", return_to_caller, 0},
    {"exit", end_thread, 0}, {"trap", trap, 0},
    {"brkpt", trap, 0},      {0},
};
