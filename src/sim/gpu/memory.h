/* memory.h: the GPU's memory system from L2 down, and what happens to it between kernels. */
#ifndef GS_SIM_GPU_MEMORY_H
#define GS_SIM_GPU_MEMORY_H
#include "sim/gpu/l2.h"
#include "sim/input/survey.h"

typedef struct {
    gs_world world;
    gs_timeline timeline;
    gs_engine engine;
    gs_l2 *l2;
    const gs_survey *survey;
    gs_step_count *progress;
    gs_sim_tally kernels, transfers;
    GS_VECTOR(uint32_t) dirty_lines;
} gs_gpu_memory;

typedef struct {
    const gs_sim_settings *settings;
    const gs_survey *survey;
    gs_arena *arena;   /* with a jump target */
    gs_crypto *crypto; /* NULL outside the functional mode */
    gs_l2_observer *observer;
    gs_step_count *progress;
    bool is_timed;
} gs_gpu_parts;

gs_gpu_memory *gs_make_gpu_memory(const gs_gpu_parts *parts);

/* Returns false for a line in the host's memory. */
bool gs_locate_virtual(const gs_gpu_memory *memory, uint64_t virtual_line, gs_location *location);

void gs_end_kernel(gs_gpu_memory *memory);
/* A copy or fill goes past L2, takes no simulated time, and starts and ends with empty metadata caches. */
void gs_run_transfer(gs_gpu_memory *memory, const gs_trace_transfer *transfer);
/* Writes back everything that is dirty, as the kernels' traffic. */
void gs_end_program(gs_gpu_memory *memory);
#endif
