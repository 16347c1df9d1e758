/* Deprecated ways to launch. They run unchanged, and are counted so that the summary can say so. */
#include "cuda/context/happens_before.h"
#include "cuda/context/modules.h"
#include "cuda/hooks/hook.h"
#include "cuda/launch/launch.h"
#include "runtime/selection.h"
#include "runtime/send_error.h"

static CUresult note_launch(const char *call, CUresult result, CUfunction handle)
{
    if (result == CUDA_SUCCESS && gs_checking()) {
        bool is_kernel_handle;
        gs_function *function = gs_modules_find_function(handle, &is_kernel_handle);
        static atomic_bool nameless_gap_is_sent;
        gs_select_launch(function ? function->name : NULL);
        gs_order_give_up();
        gs_launch_count_unchecked();
        gs_send_gap_once(function ? &function->gap_is_sent : &nameless_gap_is_sent,
                         (gs_gap_event){.subject = function ? function->name : NULL,
                                        .reason = "it was launched by a deprecated call",
                                        .advice = "use cuLaunchKernel or cuLaunchCooperativeKernel",
                                        .way = GS_WAY_UNCHECKED});
    }
    return gs_outcome_of(call, result);
}

GS_EXPORT CUresult cuLaunch(CUfunction function)
{
    gs_driver_open();
    return note_launch(__func__, gs_driver.cuLaunch(function), function);
}

GS_EXPORT CUresult cuLaunchGrid(CUfunction function, int width, int height)
{
    gs_driver_open();
    return note_launch(__func__, gs_driver.cuLaunchGrid(function, width, height), function);
}

GS_EXPORT CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream)
{
    gs_driver_open();
    return note_launch(__func__, gs_driver.cuLaunchGridAsync(function, width, height, stream), function);
}

GS_EXPORT CUresult cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS *launches, unsigned count, unsigned flags)
{
    gs_driver_open();
    CUresult result = gs_driver.cuLaunchCooperativeKernelMultiDevice(launches, count, flags);
    return note_launch(__func__, result, result == CUDA_SUCCESS && count ? launches[0].function : NULL);
}
