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

gs_cl_checked_program *gs_cl_checked_program_for_source(cl_program program, gs_cl_device_list devices,
                                                        const char *options, gs_cl_headers headers)
{
    gs_cl_targets targets;
    gs_text request = {0};
    if (!find_targets(program, devices, &targets) || (headers.count && !(headers.programs && headers.names)))
        return NULL;
    if (!gs_cl_begin_request(&request, "prepare", targets.devices, targets.count))
        return gs_cl_checked_program_new(&targets, gs_cl_refusal(UNLIKE_DEVICES));
    gs_message_add_string(&request, "options", options);
    bool has_all = add_source(&request, "source", program);
    for (cl_uint i = 0; i < headers.count && has_all; i++) {
        gs_message_add_string(&request, "header_name", headers.names[i]);
        has_all = add_source(&request, "header", headers.programs[i]);
    }
    if (has_all)
        return gs_cl_checked_program_new(&targets,
                                         gs_cl_ask_with_probes(&request, targets.context, targets.devices[0]));
    gs_text_release(&request);
    return NULL;
}

static void add_part(gs_text *inputs, cl_program part)
{
    gs_cl_checked_program *checked = gs_cl_checked_program_of(part);
    gs_bytes rest = checked ? gs_bytes_of(&checked->inputs) : (gs_bytes){0};
    if (!checked)
        gs_message_add_string(inputs, "refusal", "a part of its program has no source");
    else if (!gs_cl_checked_program_has_inputs(checked))
        gs_text_append(inputs, rest.start, rest.length);
    for (gs_bytes unit; gs_message_next(&rest, "unit", &unit);)
        gs_message_add(inputs, "unit", unit);
    gs_cl_checked_program_drop(checked);
}

gs_cl_checked_program *gs_cl_checked_program_for_link(cl_program linked, gs_cl_device_list devices, const char *options,
                                                      cl_uint part_count, const cl_program *parts)
{
    gs_cl_targets targets;
    if (!find_targets(linked, devices, &targets))
        return NULL;
    gs_text inputs = {0};
    for (cl_uint i = 0; i < part_count; i++)
        add_part(&inputs, parts[i]);
    gs_message_add_string(&inputs, "link", options && strstr(options, "-create-library") ? NULL : options);
    return gs_cl_checked_program_new(&targets, inputs);
}

void gs_cl_remember_binaries(cl_program program, unsigned char *const *binaries)
{
    gs_cl_checked_program *checked = gs_cl_checked_program_of(program);
    gs_cl_targets all;
    size_t lengths[GS_CL_MAX_DEVICES];
    if (!gs_cl_checked_program_has_inputs(checked) || !find_targets(program, (gs_cl_device_list){0}, &all) ||
        gs_cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, all.count * sizeof *lengths, lengths, NULL) !=
            CL_SUCCESS)
        all.count = 0;
    for (size_t i = 0; i < all.count; i++) {
        gs_text request = {0};
        if (!binaries[i] || !lengths[i] || !gs_cl_checked_program_is_for(checked, all.devices[i]) ||
            !gs_cl_begin_request(&request, "remember", &all.devices[i], 1))
            continue;
        gs_message_add(&request, "binary", (gs_bytes){(const char *)binaries[i], lengths[i]});
        gs_message_add(&request, "inputs", gs_bytes_of(&checked->inputs));
        gs_text reply = gs_cl_ask_rewriter(&request);
        gs_text_release(&reply);
    }
    gs_cl_checked_program_drop(checked);
}

gs_cl_checked_program *gs_cl_checked_program_for_binaries(cl_program program, gs_cl_device_list devices,
                                                          const size_t *lengths, const unsigned char **binaries)
{
    gs_cl_targets targets;
    if (!find_targets(program, devices, &targets))
        return NULL;
    bool are_alike = true;
    for (size_t i = 1; i < targets.count; i++)
        are_alike &= lengths[i] == lengths[0] && memcmp(binaries[i], binaries[0], lengths[0]) == 0;
    gs_text request = {0};
    if (!are_alike || !gs_cl_begin_request(&request, "recall", targets.devices, targets.count))
        return gs_cl_checked_program_new(&targets, gs_cl_refusal(UNLIKE_DEVICES));
    gs_message_add(&request, "binary", (gs_bytes){(const char *)binaries[0], lengths[0]});
    gs_text reply = gs_cl_ask_rewriter(&request);
    gs_bytes found = gs_message_get(gs_bytes_of(&reply), "inputs");
    if (!found.start)
        return gs_cl_checked_program_new(&targets, reply);
    gs_text inputs = {0};
    gs_text_append(&inputs, found.start, found.length);
    gs_text_release(&reply);
    return gs_cl_checked_program_new(&targets, inputs);
}
