#include "opencl/programs/checked_programs.h"

#include <stdlib.h>

#include "opencl/driver/own_objects.h"

gs_cl_checked_program *gs_cl_checked_program_new(const gs_cl_targets *targets, gs_text inputs)
{
    static _Atomic uint64_t last_serial;
    gs_cl_checked_program *checked = inputs.failed ? NULL : malloc(sizeof *checked);
    if (checked)
        *checked = (gs_cl_checked_program){.references = 1,
                                           .serial = ++last_serial,
                                           .targets = *targets,
                                           .inputs = inputs,
                                           .lock = GS_MUTEX(GS_RANK_CL_ONE_CHECKED_PROGRAM)};
    else
        gs_text_release(&inputs);
    return checked;
}

gs_cl_checked_program *gs_cl_checked_program_hold(gs_cl_checked_program *checked)
{
    if (checked)
        checked->references++;
    return checked;
}

void gs_cl_checked_program_drop(gs_cl_checked_program *checked)
{
    if (!checked || --checked->references)
        return;
    gs_cl_release_own_program(checked->handle);
    for (size_t i = 0; i < checked->kernel_count; i++)
        gs_cl_release_own_program(checked->kernels[i].alone);
    free(checked->kernels);
    gs_map_release(&checked->kernels_by_name);
    gs_cl_manifest_drop(checked->manifest);
    gs_text_release(&checked->inputs);
    gs_text_release(&checked->rewritten);
    gs_text_release(&checked->failure);
    free(checked);
}

bool gs_cl_checked_program_has_inputs(const gs_cl_checked_program *checked)
{
    return checked && !gs_message_get(gs_bytes_of(&checked->inputs), "refusal").start;
}

bool gs_cl_checked_program_is_for(const gs_cl_checked_program *checked, cl_device_id device)
{
    for (size_t i = 0; i < checked->targets.count; i++)
        if (checked->targets.devices[i] == device)
            return true;
    return false;
}
