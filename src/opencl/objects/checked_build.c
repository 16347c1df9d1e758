#include "opencl/objects/checked_build.h"

#include <stdlib.h>
#include <string.h>

#include "clc/abi.h"
#include "opencl/objects/contexts.h"
#include "opencl/programs/rewriter.h"
#include "rules/rules.h"

enum { SHOWN_LOG_BYTES = 200 };

/* Keeps the first error of the log, without its place: that is in a text that the user has never seen. */
static void note_failure(gs_cl_form *form, cl_program program)
{
    size_t bytes = 0;
    cl_device_id device = form->targets.devices[0];
    char *log = NULL;
    if (program && gs_cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes) == CL_SUCCESS)
        log = calloc(bytes + 1, 1);
    if (log)
        gs_cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    const char *error = log ? strcasestr(log, "error") : NULL;
    size_t length = error ? strcspn(error, "\n") : 0;
    for (const char *colon; error && (colon = memmem(error, length, ": ", 2)) && length > (size_t)(colon + 2 - error) &&
                            !memchr(error, '\'', colon - error);) {
        length -= colon + 2 - error;
        error = colon + 2;
    }
    gs_text reason = {0};
    gs_text_printf(&reason, "the driver could not build the checked form of its program%s%.*s", error ? ": " : "",
                   (int)(length < SHOWN_LOG_BYTES ? length : SHOWN_LOG_BYTES), error ? error : "");
    gs_message_add(&form->failure, "refusal", gs_bytes_of(&reason));
    gs_text_release(&reason);
    free(log);
}

static cl_program keep_if_built(gs_cl_form *form, cl_program program, cl_int result)
{
    if (program && result == CL_SUCCESS)
        return program;
    note_failure(form, program);
    if (program)
        gs_cl.clReleaseProgram(program);
    return NULL;
}

static cl_program build_part(gs_cl_form *form, gs_bytes part, bool is_whole)
{
    const gs_cl_targets *targets = &form->targets;
    gs_cl_context *context = gs_cl_context_hold(targets->context, false);
    const char *sources[] = {context && context->is_on_host ? GS_CLC_FOR_HOST : "\n",
                             gs_message_string(part, "source")};
    if (context)
        gs_cl_context_drop(context);
    const char *options = gs_message_string(part, "options");
    cl_program program = gs_cl.clCreateProgramWithSource(targets->context, 2, sources, NULL, NULL);
    cl_int result = CL_INVALID_PROGRAM;
    if (program && is_whole)
        result = gs_cl.clBuildProgram(program, targets->count, targets->devices, options, NULL, NULL);
    else if (program)
        result = gs_cl.clCompileProgram(program, targets->count, targets->devices, options, 0, NULL, NULL, NULL, NULL);
    return keep_if_built(form, program, result);
}

static cl_program link_parts(gs_cl_form *form, gs_bytes reply, const char *options)
{
    gs_text list = {0};
    for (gs_bytes part; !list.failed && gs_message_next(&reply, "part", &part);) {
        cl_program compiled = build_part(form, part, false);
        list.failed = !compiled;
        gs_text_append(&list, &compiled, sizeof compiled);
        if (compiled && list.failed)
            gs_cl.clReleaseProgram(compiled);
    }
    const cl_program *parts = (const cl_program *)list.bytes;
    size_t count = list.length / sizeof(cl_program);
    cl_program linked = NULL;
    if (!list.failed) {
        cl_int result = CL_SUCCESS;
        linked = gs_cl.clLinkProgram(form->targets.context, form->targets.count, form->targets.devices, options, count,
                                     parts, NULL, NULL, &result);
        linked = keep_if_built(form, linked, result);
    }
    for (size_t i = 0; i < count; i++)
        gs_cl.clReleaseProgram(parts[i]);
    gs_text_release(&list);
    return linked;
}

static void build(gs_cl_form *form)
{
    gs_bytes recipe = gs_bytes_of(&form->recipe);
    if (!gs_cl_form_has_recipe(form)) {
        gs_text_append(&form->failure, recipe.start, recipe.length);
        return;
    }
    gs_text request = {0};
    gs_cl_begin_request(&request, "rewrite", NULL, 0);
    gs_message_add(&request, "recipe", recipe);
    gs_bytes rules = gs_sender_settings()->rules;
    for (gs_bytes text; gs_message_next(&rules, GS_RULE_SUPPRESSIONS, &text);)
        gs_message_add(&request, GS_RULE_SUPPRESSIONS, text);
    gs_text reply = gs_cl_ask_rewriter(&request);
    gs_bytes manifest = gs_message_get(gs_bytes_of(&reply), "manifest");
    if (!manifest.start) {
        form->failure = reply;
        return;
    }
    form->manifest = gs_cl_manifest_add(manifest);
    const char *link_options = gs_message_get(recipe, "link").start;
    if (form->manifest && link_options)
        form->checked = link_parts(form, gs_bytes_of(&reply), link_options);
    else if (form->manifest)
        form->checked = build_part(form, gs_message_get(gs_bytes_of(&reply), "part"), true);
    gs_text_release(&reply);
}

bool gs_cl_form_build(gs_cl_form *form)
{
    pthread_mutex_lock(&form->lock);
    if (!form->was_tried)
        build(form);
    form->was_tried = true;
    pthread_mutex_unlock(&form->lock);
    return form->checked != NULL;
}
