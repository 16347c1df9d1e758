#include <string.h>

#include "device/tensor_map.h"
#include "driver/state.h"

enum { ALIGNMENT = 16, MAX_BOX_SIDE = 256 };

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                                const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    if (type > CU_TENSOR_MAP_DATA_TYPE_FLOAT32 || interleave || swizzle || promotion || fill)
        vm_stop("such a tensor map is not modelled");
    if ((uintptr_t)address % ALIGNMENT || !rank || rank > VM_MAX_TENSOR_RANK)
        return CUDA_ERROR_INVALID_VALUE;
    vm_tensor_map made = {.address = (uintptr_t)address, .rank = rank - 1, .type = type};
    for (uint32_t axis = 0; axis < rank; axis++) {
        if (steps[axis] != 1)
            vm_stop("a tensor map with element strides is not modelled");
        if (!sizes[axis] || !box[axis] || box[axis] > MAX_BOX_SIDE || (axis && strides[axis - 1] % ALIGNMENT))
            return CUDA_ERROR_INVALID_VALUE;
        made.sizes[axis] = (uint32_t)(sizes[axis] - 1);
        made.sides[axis] = (uint8_t)(box[axis] - 1);
        if (axis)
            vm_set_stride(&made, axis - 1, strides[axis - 1]);
    }
    memset(map, 0, sizeof *map);
    memcpy(map, &made, sizeof made);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *address)
{
    if ((uintptr_t)address % ALIGNMENT)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(map, &address, sizeof address);
    return CUDA_SUCCESS;
}
