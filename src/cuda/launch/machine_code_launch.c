#include "cuda/launch/machine_code_launch.h"

#include "cuda/faults/device_heap.h"
#include "cuda/objects/objects.h"
#include "runtime/send_error.h"
#include "runtime/stats.h"

void gs_note_machine_code_launch(gs_context *context, const char *kernel, const gs_plan *plan)
{
    if (plan->frees_unseen) {
        gs_objects_admit_unseen();
        gs_device_heap_distrust(context);
    }
    gs_stats_count_machine_code(kernel);
}

void gs_note_machine_code_limits(gs_loaded_twin *twin)
{
    if (twin->limits_gap_is_sent || twin->plan.replaces_ptx_twin || twin->plan.has_refused_ptx ||
        twin->plan.is_stand_in)
        return;
    gs_send_gap_once(&twin->limits_gap_is_sent,
                     (gs_gap_event){.subject = twin->name,
                                    .reason = "in kernels checked from machine code, shared memory is held only to "
                                              "the block's size, and stack and constant arrays are not checked",
                                    .advice = "build your own kernels with -lineinfo to have those checked too",
                                    .way = GS_WAY_CHECKED,
                                    .hides_nothing = true});
}

#define TO_KEEP_ROUNDING "it is checked from machine code, since checks in its PTX could change its rounding; so "

/* --require-exact does not accept these, since a kernel with PTX is otherwise sure of every check. */
void gs_note_lost_checks(gs_loaded_twin *twin, bool arrays_are_proved)
{
    if (twin->plan.has_refused_ptx)
        gs_send_gap_once(
            &twin->arrays_gap_is_sent,
            (gs_gap_event){
                .subject = twin->name,
                .reason = "it is checked from machine code, since its PTX was refused; so shared memory is held only "
                          "to the block's size, and stack and constant arrays and the device heap are not checked",
                .advice = "gpusan instrument says why, unless the driver refused it",
                .way = GS_WAY_CHECKED});
    if (!twin->plan.replaces_ptx_twin)
        return;
    gs_gap_event gap = {.subject = twin->name, .advice = GS_ADVICE_TO_FIX_ROUNDING, .way = GS_WAY_CHECKED};
    if (twin->plan.ptx_only_checks & GS_CHECKS_ARRAYS && !arrays_are_proved) {
        gap.reason = TO_KEEP_ROUNDING "shared memory is held only to the block's size, and stack and constant arrays "
                                      "are not checked";
        gs_send_gap_once(&twin->arrays_gap_is_sent, gap);
    }
    if (twin->plan.ptx_only_checks & GS_CHECKS_HEAP) {
        gap.reason = TO_KEEP_ROUNDING "blocks of the device heap are not checked";
        gs_send_gap_once(&twin->heap_gap_is_sent, gap);
    }
}
