#include "opencl/programs/checked_programs.h"

#include <stdlib.h>

gs_cl_form *gs_cl_form_new(const gs_cl_targets *targets, gs_text recipe)
{
    gs_cl_form *form = recipe.failed ? NULL : malloc(sizeof *form);
    if (form)
        *form = (gs_cl_form){.references = 1, .targets = *targets, .recipe = recipe, .lock = PTHREAD_MUTEX_INITIALIZER};
    else
        gs_text_release(&recipe);
    return form;
}

gs_cl_form *gs_cl_form_hold(gs_cl_form *form)
{
    if (form)
        form->references++;
    return form;
}

void gs_cl_form_drop(gs_cl_form *form)
{
    if (!form || --form->references)
        return;
    if (form->checked)
        gs_cl.clReleaseProgram(form->checked);
    gs_cl_manifest_drop(form->manifest);
    gs_text_release(&form->recipe);
    gs_text_release(&form->failure);
    free(form);
}

bool gs_cl_form_has_recipe(const gs_cl_form *form)
{
    return form && !gs_message_get(gs_bytes_of(&form->recipe), "refusal").start;
}

bool gs_cl_form_is_for(const gs_cl_form *form, cl_device_id device)
{
    for (size_t i = 0; i < form->targets.count; i++)
        if (form->targets.devices[i] == device)
            return true;
    return false;
}
