#include "opencl/programs/build_inputs.h"

#include <stdlib.h>
#include <string.h>

#include "opencl/programs/programs.h"
#include "opencl/programs/rewriter.h"
#include "opencl/programs/signatures.h"

#define UNLIKE_DEVICES "its program was built for devices of different kinds"

static bool find_targets(cl_program program, gs_cl_device_list list, gs_cl_targets *targets)
{
    size_t bytes = 0;
    if (!program || !list.count != !list.devices || list.count > GS_CL_MAX_DEVICES ||
        !GS_CL_ASK(clGetProgramInfo, program, CL_PROGRAM_CONTEXT, &targets->context) ||
        gs_cl.clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof targets->devices, targets->devices, &bytes) !=
            CL_SUCCESS)
        return false;
    targets->count = bytes / sizeof(cl_device_id);
    for (size_t i = 0; i < list.count; i++)
        if (!memmem(targets->devices, bytes, &list.devices[i], sizeof(cl_device_id)))
            return false;
    if (list.count) {
        targets->count = list.count;
        memcpy(targets->devices, list.devices, list.count * sizeof(cl_device_id));
    }
    return targets->count > 0;
}

static bool add_source(gs_text *request, const char *name, cl_program program)
{
    char *source = gs_cl_source_of(program);
    gs_message_add_string(request, name, source);
    bool is_added = source != NULL;
    free(source);
    return is_added;
}

gs_cl_form *gs_cl_form_for_source(cl_program program, gs_cl_device_list devices, const char *options,
                                  gs_cl_headers headers)
{
    gs_cl_targets targets;
    gs_text request = {0};
    if (!find_targets(program, devices, &targets) || (headers.count && !(headers.programs && headers.names)))
        return NULL;
    if (!gs_cl_begin_request(&request, "prepare", targets.devices, targets.count))
        return gs_cl_form_new(&targets, gs_cl_refusal(UNLIKE_DEVICES));
    gs_message_add_string(&request, "options", options);
    bool has_all = add_source(&request, "source", program);
    for (cl_uint i = 0; i < headers.count && has_all; i++) {
        gs_message_add_string(&request, "header_name", headers.names[i]);
        has_all = add_source(&request, "header", headers.programs[i]);
    }
    if (has_all)
        return gs_cl_form_new(&targets, gs_cl_ask_with_probes(&request, targets.context, targets.devices[0]));
    gs_text_release(&request);
    return NULL;
}

static void add_part(gs_text *recipe, cl_program part)
{
    gs_cl_form *form = gs_cl_form_of(part);
    gs_bytes rest = form ? gs_bytes_of(&form->recipe) : (gs_bytes){0};
    if (!form)
        gs_message_add_string(recipe, "refusal", "a part of its program has no source");
    else if (!gs_cl_form_has_recipe(form))
        gs_text_append(recipe, rest.start, rest.length);
    for (gs_bytes unit; gs_message_next(&rest, "unit", &unit);)
        gs_message_add(recipe, "unit", unit);
    gs_cl_form_drop(form);
}

gs_cl_form *gs_cl_form_for_link(cl_program linked, gs_cl_device_list devices, const char *options, cl_uint part_count,
                                const cl_program *parts)
{
    gs_cl_targets targets;
    if (!find_targets(linked, devices, &targets))
        return NULL;
    gs_text recipe = {0};
    for (cl_uint i = 0; i < part_count; i++)
        add_part(&recipe, parts[i]);
    gs_message_add_string(&recipe, "link", options && strstr(options, "-create-library") ? NULL : options);
    return gs_cl_form_new(&targets, recipe);
}

void gs_cl_remember_binaries(cl_program program, unsigned char *const *binaries)
{
    gs_cl_form *form = gs_cl_form_of(program);
    gs_cl_targets all;
    size_t lengths[GS_CL_MAX_DEVICES];
    if (!gs_cl_form_has_recipe(form) || !find_targets(program, (gs_cl_device_list){0}, &all) ||
        gs_cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, all.count * sizeof *lengths, lengths, NULL) !=
            CL_SUCCESS)
        all.count = 0;
    for (size_t i = 0; i < all.count; i++) {
        gs_text request = {0};
        if (!binaries[i] || !lengths[i] || !gs_cl_form_is_for(form, all.devices[i]) ||
            !gs_cl_begin_request(&request, "remember", &all.devices[i], 1))
            continue;
        gs_message_add(&request, "binary", (gs_bytes){(const char *)binaries[i], lengths[i]});
        gs_message_add(&request, "recipe", gs_bytes_of(&form->recipe));
        gs_text reply = gs_cl_ask_rewriter(&request);
        gs_text_release(&reply);
    }
    gs_cl_form_drop(form);
}

gs_cl_form *gs_cl_form_for_binaries(cl_program program, gs_cl_device_list devices, const size_t *lengths,
                                    const unsigned char **binaries)
{
    gs_cl_targets targets;
    if (!find_targets(program, devices, &targets))
        return NULL;
    bool are_alike = true;
    for (size_t i = 1; i < targets.count; i++)
        are_alike &= lengths[i] == lengths[0] && memcmp(binaries[i], binaries[0], lengths[0]) == 0;
    gs_text request = {0};
    if (!are_alike || !gs_cl_begin_request(&request, "recall", targets.devices, targets.count))
        return gs_cl_form_new(&targets, gs_cl_refusal(UNLIKE_DEVICES));
    gs_message_add(&request, "binary", (gs_bytes){(const char *)binaries[0], lengths[0]});
    gs_text reply = gs_cl_ask_rewriter(&request);
    gs_bytes found = gs_message_get(gs_bytes_of(&reply), "recipe");
    if (!found.start)
        return gs_cl_form_new(&targets, reply);
    gs_text recipe = {0};
    gs_text_append(&recipe, found.start, found.length);
    gs_text_release(&reply);
    return gs_cl_form_new(&targets, recipe);
}
