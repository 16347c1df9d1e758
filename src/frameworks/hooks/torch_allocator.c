/* PyTorch's caching allocator notifies its profiler of each block that it gives out or takes back, by a call from
 * one of its libraries to another: c10::reportMemoryUsageToProfiler. */
#include <stdatomic.h>

#include "cuda/faults/process.h"
#include "cuda/objects/suballocations.h"
#include "frameworks/torch.h"
#include "runtime/symbols.h"

#define REPORT_NAME "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

typedef struct {
    int8_t type, index;
} device;

typedef void reporter(void *block, int64_t size_bytes, size_t allocated_bytes, size_t reserved_bytes, device where);

GS_EXPORT reporter report_memory_usage __asm__(REPORT_NAME);

void report_memory_usage(void *block, int64_t size_bytes, size_t allocated_bytes, size_t reserved_bytes, device where)
{
    if (where.type == GS_TORCH_CUDA && gs_checking()) {
        if (size_bytes > 0)
            gs_suballocations_add(GS_TORCH_POOL, (uintptr_t)block, (uint64_t)size_bytes);
        else
            gs_suballocations_free((uintptr_t)block);
    }
    static gs_torch_function original = {.name = REPORT_NAME};
    if (!original.was_sought && gs_checking())
        gs_follow_torch();
    reporter *real = (reporter *)gs_torch_find(&original, __builtin_return_address(0));
    if (real)
        real(block, size_bytes, allocated_bytes, reserved_bytes, where);
}
