/* Barriers in memory, bulk copies and the rows of matrices, within one block. A copy is complete at once. */
#include "device/transfers.h"

#include <string.h>

#include "device/access.h"
#include "device/opcodes.h"
#include "device/tensor_map.h"

enum { BULK_ALIGNMENT = 16, BOX_ALIGNMENT = 128, ROWS = 8, LANES_PER_ROW = 4, ROW_BYTES = 16 };
enum { INIT, ARRIVE, ARRIVE_AND_EXPECT, EXPECT, COMPLETE, AFTER_COPIES, TEST_STATE, TEST_PARITY };
enum { INWARDS, OUTWARDS, ADDING };
enum { ADDRESS, RANK, TYPE, SIZE, SIDE, STRIDE, STEP };

/* A GPU's layout is not documented, so this one is as good. */
typedef struct {
    int32_t pending_bytes;
    uint16_t pending_arrivals;
    uint16_t arrivals : 15, phase : 1;
} barrier;

static unsigned char *bytes_of(vm_thread *thread, const vm_operand *address, gs_ptx_space space, uint32_t size_bytes,
                               uint32_t alignment_bytes)
{
    uint64_t at = vm_read(thread, address).bits;
    if (space == GS_PTX_SHARED || space == GS_PTX_CLUSTER)
        at = VM_WINDOW(GS_PTX_SHARED) + (uint32_t)at;
    if (at % alignment_bytes == 0)
        return vm_bytes_at(thread, at, size_bytes);
    vm_fault(thread, VM_MISALIGNED);
    return NULL;
}

static barrier *barrier_at(vm_thread *thread, const vm_instruction *instruction, const vm_operand *address)
{
    return (barrier *)bytes_of(thread, address, instruction->space, sizeof(barrier), sizeof(barrier));
}

static void advance(barrier *object, uint32_t arrivals, int32_t expected_bytes)
{
    object->pending_bytes += expected_bytes;
    object->pending_arrivals -= arrivals;
    if (!object->pending_arrivals && !object->pending_bytes) {
        object->pending_arrivals = object->arrivals;
        object->phase ^= 1;
    }
}

static void use_barrier(vm_thread *thread, const vm_instruction *instruction)
{
    int variant = instruction->opcode->variant;
    const vm_operand *operands = instruction->operands;
    const vm_operand *address = &operands[instruction->statement->operands[0].kind != GS_PTX_ADDRESS];
    uint32_t number = address[1].kind == VM_NOTHING ? 1 : (uint32_t)vm_read(thread, address + 1).bits;
    barrier *object = barrier_at(thread, instruction, address);
    if (!object)
        return;
    if (address != operands)
        vm_write_number(thread, operands, variant >= TEST_STATE ? object->phase != (number & 1) : object->phase);
    if (variant == INIT)
        *object = (barrier){.pending_arrivals = (uint16_t)number, .arrivals = (uint16_t)number};
    else if (variant == ARRIVE || variant == AFTER_COPIES)
        advance(object, number, 0);
    else if (variant < AFTER_COPIES)
        advance(object, variant == ARRIVE_AND_EXPECT, variant == COMPLETE ? -(int32_t)number : (int32_t)number);
}

static void copy_in_bulk(vm_thread *thread, const vm_instruction *instruction)
{
    const vm_operand *operands = instruction->operands;
    int variant = instruction->opcode->variant;
    uint32_t size_bytes = (uint32_t)vm_read(thread, &operands[2]).bits;
    gs_ptx_space other = variant == INWARDS ? GS_PTX_GLOBAL : GS_PTX_SHARED;
    uint32_t step = variant == ADDING ? instruction->type.bits / 8 : 1;
    /* A copy can span mappings, so each piece is looked up. */
    vm_operand target = operands[0];
    vm_operand source = operands[1];
    for (uint32_t done = 0; done < size_bytes; done += BULK_ALIGNMENT) {
        unsigned char *to = bytes_of(thread, &target, instruction->space, BULK_ALIGNMENT, BULK_ALIGNMENT);
        const unsigned char *from = bytes_of(thread, &source, other, BULK_ALIGNMENT, BULK_ALIGNMENT);
        if (!to || !from)
            break;
        for (uint32_t i = 0; i < BULK_ALIGNMENT; i += step) {
            vm_value value = vm_load(thread, from + i, step);
            value.bits += variant == ADDING ? vm_load(thread, to + i, step).bits : 0;
            vm_store(thread, to + i, step, value);
        }
        target.constant.bits += BULK_ALIGNMENT;
        source.constant.bits += BULK_ALIGNMENT;
    }
    barrier *object = variant == INWARDS ? barrier_at(thread, instruction, &operands[3]) : NULL;
    if (object)
        advance(object, 0, -(int32_t)size_bytes);
}

static vm_tensor_map *map_at(vm_thread *thread, const vm_operand *address, gs_ptx_space space)
{
    return (vm_tensor_map *)bytes_of(thread, address, space, VM_TENSOR_MAP_BYTES, sizeof(uint64_t));
}

/* Returns NULL for an element that is outside the tensor. */
static unsigned char *element_of(vm_thread *thread, const vm_tensor_map *map, const vm_operand *corner, uint32_t number,
                                 uint32_t element_bytes)
{
    uint64_t address = map->address;
    for (uint32_t axis = 0; axis <= map->rank; axis++) {
        int64_t index =
            (int32_t)vm_read(thread, vm_item(corner, axis)).bits + (int64_t)(number % (map->sides[axis] + 1));
        if (index < 0 || index > map->sizes[axis])
            return NULL;
        address += (uint64_t)index * (axis ? vm_stride_bytes(map, axis - 1) : element_bytes);
        number /= map->sides[axis] + 1;
    }
    return vm_bytes_at(thread, address, element_bytes);
}

static void copy_box(vm_thread *thread, const vm_instruction *instruction)
{
    static const uint8_t bytes_by_type[1 << 4] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2};
    int variant = instruction->opcode->variant;
    bool loads = variant == INWARDS;
    const vm_operand *tensor = instruction->operands[loads].items;
    const vm_tensor_map *map = map_at(thread, tensor, GS_PTX_GENERIC);
    if (!map)
        return;
    uint32_t element_bytes = bytes_by_type[map->type];
    uint32_t count = 1;
    bool is_illegal = map->rank + 1U != tensor[1].index ||
                      vm_read(thread, vm_item(&tensor[1], 0)).bits * element_bytes % BULK_ALIGNMENT;
    for (uint32_t axis = 0; !is_illegal && axis <= map->rank; axis++) {
        count *= map->sides[axis] + 1;
        is_illegal = !loads && (int32_t)vm_read(thread, vm_item(&tensor[1], axis)).bits < 0;
    }
    if (is_illegal) {
        vm_fault(thread, VM_TRAPPED);
        return;
    }
    uint32_t size_bytes = count * element_bytes;
    unsigned char *near = bytes_of(thread, &instruction->operands[!loads], GS_PTX_SHARED, size_bytes, BOX_ALIGNMENT);
    for (uint32_t i = 0; near && i < count; i++, near += element_bytes) {
        unsigned char *far = element_of(thread, map, &tensor[1], i, element_bytes);
        vm_value value = loads && !far ? (vm_value){0} : vm_load(thread, loads ? far : near, element_bytes);
        value.bits += variant == ADDING && far ? vm_load(thread, far, element_bytes).bits : 0;
        if (loads || far)
            vm_store(thread, loads ? near : far, element_bytes, value);
    }
    barrier *object = loads ? barrier_at(thread, instruction, &instruction->operands[2]) : NULL;
    if (object)
        advance(object, 0, -(int32_t)size_bytes);
}

static void replace_field(vm_thread *thread, const vm_instruction *instruction)
{
    vm_tensor_map *map = map_at(thread, instruction->operands, instruction->space);
    uint64_t value = vm_read(thread, &instruction->operands[instruction->statement->operand_count - 1]).bits;
    uint32_t axis = (uint32_t)vm_read(thread, &instruction->operands[1]).bits;
    switch (map ? instruction->opcode->variant : -1) {
    case ADDRESS:
        map->address = value;
        break;
    case RANK:
        map->rank = value;
        break;
    case TYPE:
        map->type = value;
        break;
    case SIZE:
        map->sizes[axis] = (uint32_t)value - 1;
        break;
    case SIDE:
        map->sides[axis] = (uint8_t)(value - 1);
        break;
    case STRIDE:
        vm_set_stride(map, axis, value);
        break;
    case STEP:
        map->steps[0] |= value != 1; /* the copies take no notice */
        break;
    default:
        break;
    }
}

static void publish_map(vm_thread *thread, const vm_instruction *instruction)
{
    vm_tensor_map *to = map_at(thread, &instruction->operands[0], GS_PTX_GLOBAL);
    const vm_tensor_map *from = map_at(thread, &instruction->operands[1], GS_PTX_SHARED);
    if (to && from)
        memcpy(to, from, VM_TENSOR_MAP_BYTES);
}

static void acquire_map(vm_thread *thread, const vm_instruction *instruction)
{
    if (instruction->statement->operand_count)
        map_at(thread, instruction->operands, GS_PTX_GENERIC);
}

/* Lane 8m + r gives the address of row r of matrix m. Each lane holds two 16-bit elements of each matrix. */
static void move_pair(vm_thread *lanes, const vm_instruction *instruction, uint32_t matrix, uint32_t lane)
{
    bool stores = instruction->statement->facts->has_no_result;
    bool transposes = gs_ptx_has_modifier(instruction->statement->text, ".trans");
    const vm_operand *word = vm_item(&instruction->operands[stores], matrix);
    uint64_t held = vm_read(&lanes[lane], word).bits;
    uint64_t loaded = 0;
    for (uint32_t half = 0; half < 2; half++) {
        uint32_t row = lane / LANES_PER_ROW;
        uint32_t column = lane % LANES_PER_ROW * 2 + half;
        vm_thread *giver = &lanes[matrix * ROWS + (transposes ? column : row)];
        unsigned char *bytes =
            bytes_of(giver, &instruction->operands[!stores], instruction->space, ROW_BYTES, ROW_BYTES);
        if (!bytes)
            return;
        bytes += (transposes ? row : column) * sizeof(uint16_t);
        if (stores)
            vm_store(giver, bytes, sizeof(uint16_t), (vm_value){held >> 16 * half, NULL});
        loaded |= vm_load(giver, bytes, sizeof(uint16_t)).bits << 16 * half;
    }
    if (!stores)
        vm_write_number(&lanes[lane], word, loaded);
}

void vm_move_matrices(vm_thread *lanes, const vm_instruction *instruction)
{
    uint32_t matrices = instruction->operands[instruction->statement->facts->has_no_result].index;
    for (uint32_t i = 0; i < matrices * VM_WARP_THREADS; i++)
        move_pair(lanes, instruction, i / VM_WARP_THREADS, i % VM_WARP_THREADS);
}

#define BOX_COPIES(rank)                                                                                               \
    {"cp.async.bulk.tensor." rank ".shared::cluster.mbarrier::complete_tx::bytes", copy_box, INWARDS},                 \
        {"cp.async.bulk.tensor." rank ".bulk_group", copy_box, OUTWARDS},                                              \
    {                                                                                                                  \
        "cp.reduce.async.bulk.tensor." rank ".add.bulk_group", copy_box, ADDING                                        \
    }

const vm_opcode vm_transfer_opcodes[] = {
    {"mbarrier.init", use_barrier, INIT},
    {"mbarrier.arrive", use_barrier, ARRIVE},
    {"mbarrier.arrive.expect_tx", use_barrier, ARRIVE_AND_EXPECT},
    {"mbarrier.expect_tx", use_barrier, EXPECT},
    {"mbarrier.complete_tx.cluster.shared::cluster", use_barrier, COMPLETE},
    {"mbarrier.test_wait", use_barrier, TEST_STATE},
    {"mbarrier.try_wait", use_barrier, TEST_STATE},
    {"mbarrier.test_wait.parity", use_barrier, TEST_PARITY},
    {"mbarrier.try_wait.parity", use_barrier, TEST_PARITY},
    {"cp.async.mbarrier.arrive.noinc", use_barrier, AFTER_COPIES},
    {"cp.async.bulk.shared::cluster.mbarrier::complete_tx::bytes", copy_in_bulk, INWARDS},
    {"cp.async.bulk.bulk_group", copy_in_bulk, OUTWARDS},
    {"cp.reduce.async.bulk.bulk_group.add", copy_in_bulk, ADDING},
    BOX_COPIES("1d"),
    BOX_COPIES("2d"),
    BOX_COPIES("3d"),
    BOX_COPIES("4d"),
    BOX_COPIES("5d"),
    {"tensormap.replace.tile.global_address.b1024", replace_field, ADDRESS},
    {"tensormap.replace.tile.rank.b1024", replace_field, RANK},
    {"tensormap.replace.tile.elemtype.b1024", replace_field, TYPE},
    {"tensormap.replace.tile.global_dim.b1024", replace_field, SIZE},
    {"tensormap.replace.tile.box_dim.b1024", replace_field, SIDE},
    {"tensormap.replace.tile.global_stride.b1024", replace_field, STRIDE},
    {"tensormap.replace.tile.element_stride.b1024", replace_field, STEP},
    {"tensormap.cp_fenceproxy.tensormap::generic", publish_map, 0},
    {"fence.proxy.tensormap::generic", acquire_map, 0},
    {0},
};
