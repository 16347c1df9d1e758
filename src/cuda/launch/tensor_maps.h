/* tensor_maps.h: the hardware keeps a tensor copy inside the extent that its map states, so it is the map that is
 * checked: against its object when it is made, and for use after free when it is passed to a kernel. Thread-safe. */
#ifndef GS_CUDA_LAUNCH_TENSOR_MAPS_H
#define GS_CUDA_LAUNCH_TENSOR_MAPS_H
#include <stdatomic.h>

#include "cuda/launch/launch.h"

typedef struct {
    CUtensorMapDataType type;
    uint32_t rank;
    const cuuint64_t *sizes, *strides_bytes;
    bool is_interleaved;
} gs_tensor_shape;

extern atomic_bool gs_tensor_maps_exist;

/* Follows the driver's encoding of a map. */
void gs_tensor_maps_note(const char *call, const CUtensorMap *map, uint64_t address, const gs_tensor_shape *shape);
void gs_tensor_maps_note_move(const CUtensorMap *before, const CUtensorMap *after, uint64_t address);

void gs_tensor_maps_check_launch(const gs_launch *launch, const char *kernel, const gs_plan *plan);
#endif
