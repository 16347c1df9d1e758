/* launch_call.h: one launch as the program asked for it, whichever of the driver's calls it used. */
#ifndef GS_CUDA_KERNELS_LAUNCH_CALL_H
#define GS_CUDA_KERNELS_LAUNCH_CALL_H
#include "base/text.h"
#include "cuda/context/waiters.h"
#include "cuda/faults/watchpoints.h"
#include "cuda/kernels/constant_bank.h"
#include "plan/plan.h"

typedef struct gs_launch gs_launch;

/* Makes the driver call that the program made, with the values in `launch`. */
typedef CUresult gs_launcher(const gs_launch *launch);

/* Called for each launch that has a plan, after its launcher has succeeded. `bounds` has one entry for each of the
 * plan's inputs. */
typedef void gs_launch_observer(const gs_launch *launch, const char *kernel, const gs_plan *plan,
                                const gs_bounds *bounds);

struct gs_launch {
    gs_launcher *launcher;
    bool is_per_thread; /* a _ptsz call */
    bool is_cooperative;
    CUlaunchConfig config;
    CUfunction function; /* or a CUkernel */
    void **parameters, **extra;
    gs_launch_observer *observer; /* or NULL */
    void *node; /* for the launcher and the observer: set for a node of a graph, which has no stream */
    struct gs_snapshot_lease *snapshots; /* for a node: its graph's */
    gs_room room;                        /* these three are for a node */
    uint32_t node_tag;                   /* as in gs_launch_header */
    bool has_finished_clean;             /* with these very arguments and objects */
    gs_watch watch;                      /* these two are for the observer */
    bool has_more_registers;             /* than the original */
    /* For a node's observer: its twin's flag for gs_faults_are_absent, if one clean run stands for all. Else NULL. */
    const atomic_bool *has_failed;
    const gs_text *captured_blocks;    /* for a node: as in captured_blocks.h */
    const gs_constant_bank *constants; /* for the observer: the twin's */
    const char *constants_obstacle;    /* for a node: why a twin's constants cannot be kept up to date, or NULL */
};

static inline CUstream gs_stream_of(const gs_launch *launch)
{
    return launch->is_per_thread ? gs_per_thread(launch->config.hStream) : launch->config.hStream;
}

static inline gs_room gs_room_of(const gs_launch *launch, gs_context *context)
{
    return launch->node ? launch->room : gs_waiters_room(context, gs_stream_of(launch));
}

static inline uint64_t gs_block_count(const CUlaunchConfig *config)
{
    return (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ;
}

static inline uint64_t gs_threads_per_block(const CUlaunchConfig *config)
{
    return (uint64_t)config->blockDimX * config->blockDimY * config->blockDimZ;
}
#endif
