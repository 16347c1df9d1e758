/* torch.h: registers each block of PyTorch's caching allocators, for the device and for pinned memory, with
 * cuda/objects/suballocations.h. Thread-safe. */
#ifndef GS_FRAMEWORKS_TORCH_H
#define GS_FRAMEWORKS_TORCH_H
#include <stdbool.h>

enum { GS_TORCH_CUDA = 1 }; /* c10::DeviceType */

/* From now on, blocks have the size that was asked for, not a rounded one. Does nothing unless PyTorch is loaded. */
void gs_follow_torch(void);

typedef struct {
    const char *name;
    _Atomic(void *) address;
    _Atomic bool was_sought;
} gs_torch_function;

/* The function that `caller`, an address in one of PyTorch's libraries, would reach without gpusan, or NULL. */
void *gs_torch_find(gs_torch_function *function, const void *caller);
#endif
