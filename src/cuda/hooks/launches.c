/* The launch calls. Each is turned into a gs_launch. */
#include "cuda/hooks/hook.h"
#include "cuda/launch/async_free_races.h"
#include "cuda/launch/launch.h"
#include "cuda/memory/memory.h"
#include "cuda/recorder/recorder.h"
#include "events/sender.h"

static CUresult call_plain(const gs_launch *launch)
{
    const CUlaunchConfig *config = &launch->config;
    return (launch->is_per_thread ? gs_driver.cuLaunchKernel_ptsz : gs_driver.cuLaunchKernel)(
        launch->function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX, config->blockDimY,
        config->blockDimZ, config->sharedMemBytes, config->hStream, launch->parameters, launch->extra);
}

static CUresult call_cooperative(const gs_launch *launch)
{
    const CUlaunchConfig *config = &launch->config;
    return (launch->is_per_thread ? gs_driver.cuLaunchCooperativeKernel_ptsz : gs_driver.cuLaunchCooperativeKernel)(
        launch->function, config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX, config->blockDimY,
        config->blockDimZ, config->sharedMemBytes, config->hStream, launch->parameters);
}

static CUresult call_extended(const gs_launch *launch)
{
    return (launch->is_per_thread ? gs_driver.cuLaunchKernelEx_ptsz : gs_driver.cuLaunchKernelEx)(
        &launch->config, launch->function, launch->parameters, launch->extra);
}

static void observe(const gs_launch *launch, const char *kernel, const gs_plan *plan, const gs_bounds *bounds)
{
    if (gs_pool_races_are_followed)
        gs_pool_races_note_launch(&(gs_queuing){.stream = gs_stream_of(launch)}, launch, kernel, plan, bounds);
    gs_uses_note_launch(gs_stream_of(launch), launch, kernel, plan, bounds);
}

/* A launch can run out of memory, since it allocates its threads' stacks. */
static GS_FRAMELESS CUresult run(gs_launch *launch)
{
    if (!gs_checking())
        return launch->launcher(launch);
    if (gs_sender_settings()->records)
        return gs_recorder_launch(launch);
    if (gs_stream_of(launch) == CU_STREAM_PER_THREAD)
        gs_pool_races_note_stream();
    if (gs_order_is_followed) {
        launch->observer = observe;
        gs_order_enqueue(gs_stream_of(launch));
    }
    CUresult result = gs_launch_checked(launch);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && gs_memory_made_room(result))
        result = gs_launch_checked(launch);
    return gs_outcome_of("cuLaunchKernel", result);
}

#define SHAPE_PARAMETERS                                                                                               \
    unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,           \
        unsigned shared_bytes, CUstream stream
#define SHAPE_FIELDS grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, NULL, 0

GS_EXPORT CUresult cuLaunchKernel(CUfunction function, SHAPE_PARAMETERS, void **parameters, void **extra)
{
    return run(&(gs_launch){call_plain, .config = {SHAPE_FIELDS}, function, parameters, extra});
}

GS_EXPORT CUresult cuLaunchKernel_ptsz(CUfunction function, SHAPE_PARAMETERS, void **parameters, void **extra)
{
    return run(&(gs_launch){call_plain, .is_per_thread = true, .config = {SHAPE_FIELDS}, function, parameters, extra});
}

GS_EXPORT CUresult cuLaunchCooperativeKernel(CUfunction function, SHAPE_PARAMETERS, void **parameters)
{
    return run(&(gs_launch){call_cooperative, .is_cooperative = true, .config = {SHAPE_FIELDS}, function, parameters});
}

GS_EXPORT CUresult cuLaunchCooperativeKernel_ptsz(CUfunction function, SHAPE_PARAMETERS, void **parameters)
{
    return run(&(gs_launch){call_cooperative, .is_per_thread = true, .is_cooperative = true, .config = {SHAPE_FIELDS},
                            function, parameters});
}

static GS_FRAMELESS CUresult run_extended(bool is_per_thread, const CUlaunchConfig *config, CUfunction function,
                                          void **parameters, void **extra)
{
    if (!config) {
        gs_driver_open();
        return gs_driver.cuLaunchKernelEx(config, function, parameters, extra);
    }
    gs_launch launch = {call_extended, is_per_thread, .config = *config, function, parameters, extra};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            launch.is_cooperative = config->attrs[i].value.cooperative;
    CUresult result = run(&launch);
    /* A kernel that follows this event can wait for the whole launch, by cudaGridDependencySynchronize. */
    for (unsigned i = 0; result == CUDA_SUCCESS && config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
            gs_order_record(config->attrs[i].value.programmaticEvent.event, gs_stream_of(&launch));
    return result;
}

GS_EXPORT CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra)
{
    return run_extended(false, config, function, parameters, extra);
}

GS_EXPORT CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *config, CUfunction function, void **parameters,
                                         void **extra)
{
    return run_extended(true, config, function, parameters, extra);
}
