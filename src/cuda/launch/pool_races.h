/* pool_races.h: finds a pool's block that is given out again, and used, while another stream's use of it is not ordered
 * before. PyTorch and CuPy reuse a block as soon as the host drops it, and count on the program for the order.
 * Thread-safe. It does nothing until the program has both a pool and a stream of its own. */
#ifndef GS_CUDA_LAUNCH_POOL_RACES_H
#define GS_CUDA_LAUNCH_POOL_RACES_H
#include "cuda/launch/races.h"

extern atomic_bool gs_pool_races_are_followed;

void gs_pool_races_note_pool(void);
/* The second is for a stream that is about to be made, and ignores those of NVIDIA's libraries. */
void gs_pool_races_note_stream(void);
void gs_pool_races_note_new_stream(void);

/* When and where work was queued. All the nodes of a graph's launch share one. It is filled in at its first use. */
typedef struct {
    CUstream stream;
    gs_moment moment;
    gs_stack_id stack;
} gs_queuing;

/* Call these two while gs_pool_races_are_followed. */
void gs_pool_races_note_launch(gs_queuing *queuing, const gs_launch *launch, const char *kernel, const gs_plan *plan,
                               const gs_bounds *bounds);
void gs_pool_races_note_range(gs_queuing *queuing, const gs_use *use);

/* Whether the address lies in a block whose uses all come before the stream's next work. */
bool gs_pool_races_is_settled(uint64_t address, CUstream stream);
/* Forgets the launches of a module's kernels. Call it before its plans are released. NULL means all modules. */
void gs_pool_races_forget(const gs_module *module);
#endif
