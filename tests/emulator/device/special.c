#include "device/special.h"

#include <string.h>

#include "device/numbers.h"
#include "device/thread.h"

/* Time passes only when it is read, and fast, so that a loop which waits for it ends soon. */
enum { TICKS_PER_READING = 1000 };

enum { AXES = 3, THREAD_INDEX = 0, BLOCK_SIZE = 3, BLOCK_INDEX = 6, GRID_SIZE = 9, LANE = 12 };
enum {
    WARP = LANE + 1,
    OWN_LANE,
    LOWER,
    NOT_HIGHER,
    HIGHER,
    NOT_LOWER,
    DYNAMIC_SHARED,
    WORKSPACE_HIGH,
    WORKSPACE_LOW,
    GRID
};

/* In the order of the numbers above. All after those are clocks. */
static const char *const names[] = {
    "%tid.x",       "%tid.y",       "%tid.z",       "%ntid.x",      "%ntid.y",
    "%ntid.z",      "%ctaid.x",     "%ctaid.y",     "%ctaid.z",     "%nctaid.x",
    "%nctaid.y",    "%nctaid.z",    "%laneid",      "%warpid",      "%lanemask_eq",
    "%lanemask_lt", "%lanemask_le", "%lanemask_gt", "%lanemask_ge", "%dynamic_smem_size",
    "%envreg1",     "%envreg2",     "%gridid",      "%clock",       "%clock64",
    "%globaltimer",
};

bool vm_special_named(const char *name, uint32_t *special)
{
    for (*special = 0; *special < GS_COUNT_OF(names); ++*special)
        if (strcmp(names[*special], name) == 0)
            return true;
    return false;
}

static uint64_t geometry(const vm_thread *thread, uint32_t quantity, uint32_t axis)
{
    const vm_launch *launch = thread->grid->launch;
    uint32_t rank = thread->rank;
    switch (quantity) {
    case THREAD_INDEX:
        for (uint32_t lower = 0; lower < axis; lower++)
            rank /= launch->block[lower];
        return rank % launch->block[axis];
    case BLOCK_SIZE:
        return launch->block[axis];
    case BLOCK_INDEX:
        return thread->block->index[axis];
    default:
        return launch->grid[axis];
    }
}

uint64_t vm_special_value(const vm_thread *thread, uint32_t special)
{
    if (special < LANE)
        return geometry(thread, special - special % AXES, special % AXES);
    uint32_t lane = thread->rank % VM_WARP_THREADS;
    switch (special) {
    case LANE:
        return lane;
    case WARP:
        return thread->rank / VM_WARP_THREADS;
    case OWN_LANE:
        return UINT64_C(1) << lane;
    case LOWER:
    case NOT_HIGHER:
        return vm_ones(lane + (special == NOT_HIGHER));
    case HIGHER:
    case NOT_LOWER:
        return (uint32_t)~vm_ones(lane + (special == HIGHER));
    case DYNAMIC_SHARED:
        return thread->grid->launch->dynamic_shared_bytes;
    case WORKSPACE_HIGH:
        return thread->grid->workspace >> 32;
    case WORKSPACE_LOW:
        return (uint32_t)thread->grid->workspace;
    case GRID: /* as in a graph that is replayed, it does not tell launches apart */
        return 1;
    default:
        return thread->grid->clock += TICKS_PER_READING;
    }
}
