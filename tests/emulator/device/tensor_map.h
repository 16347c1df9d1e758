/* tensor_map.h: a tiled tensor map, laid out as the code that ptxas makes for tensormap.replace has it. */
#ifndef VM_DEVICE_TENSOR_MAP_H
#define VM_DEVICE_TENSOR_MAP_H
#include <stdint.h>

enum { VM_MAX_TENSOR_RANK = 5, VM_STRIDE_UNIT_BYTES = 16, VM_TENSOR_MAP_BYTES = 128 };

/* The rank, sizes and sides are kept less 1. Only maps with no steps, swizzle or interleave are modelled. */
typedef struct {
    uint64_t address;
    uint32_t : 4, rank : 3, type : 4;
    uint32_t strides[VM_MAX_TENSOR_RANK - 1], high_strides;
    uint32_t sizes[VM_MAX_TENSOR_RANK];
    uint8_t steps[3], sides[VM_MAX_TENSOR_RANK];
} vm_tensor_map;

static inline void vm_set_stride(vm_tensor_map *map, uint32_t index, uint64_t stride_bytes)
{
    uint64_t units = stride_bytes / VM_STRIDE_UNIT_BYTES;
    map->strides[index] = (uint32_t)units;
    map->high_strides = (map->high_strides & ~(0xfU << 4 * index)) | (uint32_t)(units >> 32 & 0xf) << 4 * index;
}

static inline uint64_t vm_stride_bytes(const vm_tensor_map *map, uint32_t index)
{
    return ((uint64_t)(map->high_strides >> 4 * index & 0xf) << 32 | map->strides[index]) * VM_STRIDE_UNIT_BYTES;
}
#endif
