/* Loads, stores, atomics and asynchronous copies. Each is complete at once, so fences and waits have nothing to do. */
#include "device/access.h"

#include <string.h>

#include "device/memory.h"
#include "device/numbers.h"
#include "device/opcodes.h"

static unsigned char *within(unsigned char *bytes, uint32_t start, uint32_t end, uint32_t address, uint32_t size_bytes)
{
    return address >= start && address + size_bytes <= end ? bytes + (address - start) : NULL;
}

unsigned char *vm_bytes_at(vm_thread *thread, uint64_t address, uint32_t size_bytes)
{
    const vm_grid *grid = thread->grid;
    gs_ptx_space space = vm_space_at(address);
    uint32_t near = (uint32_t)address;
    unsigned char *bytes;
    if (space == GS_PTX_GLOBAL)
        bytes =
            !grid->launch->may_access || grid->launch->may_access(address) ? vm_memory_at(address, size_bytes) : NULL;
    else if (space == GS_PTX_SHARED)
        bytes = within(thread->block->shared, 0, grid->shared_end, near, size_bytes);
    else if (space == GS_PTX_PARAM && near < VM_STACK_START)
        bytes = within(grid->launch->parameters, VM_PARAMETERS_START,
                       VM_PARAMETERS_START + grid->launch->kernel->parameter_bytes, near, size_bytes);
    else
        bytes = within(thread->stack, VM_STACK_START, grid->stack_end, near, size_bytes);
    if (!bytes)
        vm_fault(thread, VM_BAD_ADDRESS);
    return bytes;
}

vm_value vm_load(const vm_thread *thread, const unsigned char *bytes, uint32_t size_bytes)
{
    const vm_oracle *oracle = thread->grid->launch->oracle;
    vm_value value = {0, oracle ? vm_oracle_recall(oracle, bytes) : NULL};
    memcpy(&value.bits, bytes, size_bytes);
    return value;
}

void vm_store(const vm_thread *thread, unsigned char *bytes, uint32_t size_bytes, vm_value value)
{
    vm_oracle *oracle = thread->grid->launch->oracle;
    memcpy(bytes, &value.bits, size_bytes);
    if (oracle)
        vm_oracle_note(oracle, bytes, value.object);
}

typedef struct {
    const vm_operand *address;
    gs_ptx_space space;
    gs_access access;
    uint32_t size_bytes, alignment_bytes;
} request;

/* Returns NULL if the access faults, or if the oracle finds it bad. */
static unsigned char *reach(vm_thread *thread, const vm_instruction *instruction, request wanted)
{
    vm_oracle *oracle = thread->grid->launch->oracle;
    vm_value pointer = vm_read(thread, wanted.address);
    /* The device ignores the upper half of an address in a window. The oracle does not. */
    uint64_t window = vm_has_window(wanted.space) ? VM_WINDOW(wanted.space) : 0;
    uint64_t address = window ? window + (uint32_t)pointer.bits : pointer.bits;
    pointer.bits = window + (wanted.address->mask == UINT32_MAX ? (uint64_t)(int32_t)pointer.bits : pointer.bits);
    if (oracle && wanted.space != GS_PTX_PARAM &&
        !vm_oracle_judge(oracle, instruction->statement, wanted.access, pointer, wanted.size_bytes))
        return NULL;
    bool is_in_other_space = wanted.space != GS_PTX_GENERIC && !window && vm_space_at(address) != GS_PTX_GLOBAL;
    if (is_in_other_space || address % wanted.alignment_bytes) {
        vm_fault(thread, is_in_other_space ? VM_BAD_ADDRESS : VM_MISALIGNED);
        return NULL;
    }
    return vm_bytes_at(thread, address, wanted.size_bytes);
}

static unsigned char *reach_lanes(vm_thread *thread, const vm_instruction *instruction, const vm_operand *address,
                                  gs_access access)
{
    uint32_t size_bytes = instruction->type.bits / 8 * instruction->lanes;
    return reach(thread, instruction, (request){address, instruction->space, access, size_bytes, size_bytes});
}

static void load(vm_thread *thread, const vm_instruction *instruction)
{
    uint32_t lane_bytes = instruction->type.bits / 8;
    const unsigned char *bytes = reach_lanes(thread, instruction, &instruction->operands[1], GS_ACCESS_READ);
    for (uint32_t lane = 0; lane < instruction->lanes; lane++) {
        vm_value value = bytes ? vm_load(thread, bytes + lane * lane_bytes, lane_bytes) : (vm_value){0};
        value.bits = vm_extend(instruction->type, value.bits);
        vm_write(thread, vm_item(instruction->operands, lane), value);
    }
}

static void store(vm_thread *thread, const vm_instruction *instruction)
{
    uint32_t lane_bytes = instruction->type.bits / 8;
    unsigned char *bytes = reach_lanes(thread, instruction, instruction->operands, GS_ACCESS_WRITE);
    for (uint32_t lane = 0; bytes && lane < instruction->lanes; lane++)
        vm_store(thread, bytes + lane * lane_bytes, lane_bytes,
                 vm_read(thread, vm_item(&instruction->operands[1], lane)));
}

uint64_t vm_updated(vm_atomic operation, gs_ptx_type type, uint64_t old, uint64_t b)
{
    switch (operation) {
    case VM_ADD:
        if (type.family == 'f')
            return vm_from_float(type.bits, vm_to_float(type.bits, old) + vm_to_float(type.bits, b));
        return old + b;
    case VM_AND:
        return old & b;
    case VM_OR:
        return old | b;
    case VM_XOR:
        return old ^ b;
    case VM_MIN:
        return vm_is_less(type, old, b) ? old : b;
    case VM_MAX:
        return vm_is_less(type, old, b) ? b : old;
    case VM_INC:
        return old >= b ? 0 : old + 1;
    case VM_DEC:
        return !old || old > b ? b : old - 1;
    default:
        return b;
    }
}

/* red is atom without its first operand. */
static void atomic(vm_thread *thread, const vm_instruction *instruction)
{
    bool has_result = instruction->opcode->name[0] == 'a';
    const vm_operand *address = &instruction->operands[has_result];
    gs_ptx_type type = instruction->type;
    vm_atomic operation = (vm_atomic)instruction->opcode->variant;
    unsigned char *bytes = reach_lanes(thread, instruction, address, GS_ACCESS_ATOMIC);
    for (uint32_t lane = 0; lane < instruction->lanes; lane++) {
        unsigned char *word = bytes ? bytes + lane * type.bits / 8 : NULL;
        vm_value old = word ? vm_load(thread, word, type.bits / 8) : (vm_value){0};
        vm_value value = vm_read(thread, vm_item(address + 1, lane));
        value.bits &= vm_ones(type.bits);
        if (operation == VM_CAS)
            value = old.bits == value.bits ? vm_read(thread, address + 2) : old;
        else if (operation != VM_EXCHANGE)
            value = (vm_value){vm_updated(operation, type, old.bits, value.bits), old.object};
        if (word)
            vm_store(thread, word, type.bits / 8, value);
        if (has_result)
            vm_write(thread, vm_item(instruction->operands, lane), old);
    }
}

/* A fourth operand says how many bytes to read, or is a predicate that says to read none. The rest become zero. */
static void copy(vm_thread *thread, const vm_instruction *instruction)
{
    const vm_operand *operands = instruction->operands;
    uint32_t size_bytes = (uint32_t)vm_read(thread, &operands[2]).bits;
    uint32_t read_bytes = (uint32_t)vm_read(thread, &operands[3]).bits;
    if (operands[3].kind == VM_NOTHING || operands[3].mask == 1)
        read_bytes = read_bytes ? 0 : size_bytes;
    unsigned char *to =
        reach(thread, instruction, (request){operands, GS_PTX_SHARED, GS_ACCESS_WRITE, size_bytes, size_bytes});
    request source = {operands + 1, GS_PTX_GLOBAL, GS_ACCESS_READ, read_bytes, size_bytes};
    const unsigned char *from = read_bytes ? reach(thread, instruction, source) : NULL;
    for (uint32_t i = 0; to && i < size_bytes; i++)
        to[i] = from && i < read_bytes ? from[i] : 0;
}

static void pass(vm_thread *thread, const vm_instruction *instruction)
{
    (void)thread;
    (void)instruction;
}

const vm_opcode vm_access_opcodes[] = {
    {"ld", load, 0},
    {"ldu", load, 0},
    {"st", store, 0},
    {"atom.add", atomic, VM_ADD},
    {"atom.and", atomic, VM_AND},
    {"atom.or", atomic, VM_OR},
    {"atom.xor", atomic, VM_XOR},
    {"atom.min", atomic, VM_MIN},
    {"atom.max", atomic, VM_MAX},
    {"atom.inc", atomic, VM_INC},
    {"atom.dec", atomic, VM_DEC},
    {"atom.exch", atomic, VM_EXCHANGE},
    {"atom.cas", atomic, VM_CAS},
    {"red.add", atomic, VM_ADD},
    {"red.and", atomic, VM_AND},
    {"red.or", atomic, VM_OR},
    {"red.xor", atomic, VM_XOR},
    {"red.min", atomic, VM_MIN},
    {"red.max", atomic, VM_MAX},
    {"cp.async", copy, 0},
    {"cp.async.commit_group", pass, 0},
    {"cp.async.wait_group", pass, 0},
    {"cp.async.wait_all", pass, 0},
    {"cp.async.bulk.commit_group", pass, 0},
    {"cp.async.bulk.wait_group", pass, 0},
    {"fence", pass, 0},
    {"fence.proxy.async", pass, 0},
    {"membar", pass, 0},
    {"wgmma.fence", pass, 0},
    {"prefetch.L1", pass, 0},
    {"prefetch.L2", pass, 0},
    {"nanosleep", pass, 0},
    {"griddepcontrol.wait", pass, 0},
    {"griddepcontrol.launch_dependents", pass, 0},
    {0},
};
