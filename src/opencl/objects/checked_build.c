#include "opencl/objects/checked_build.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "clc/abi.h"
#include "opencl/driver/own_objects.h"
#include "opencl/objects/contexts.h"
#include "opencl/programs/rewriter.h"
#include "rules/rules.h"
#include "runtime/compiling.h"

enum { SHOWN_LOG_BYTES = 200, SETTINGS_BYTES = 128 };
/* A library's program has many kernels, of which few may need checks. So the first are compiled alone: one for so many
 * in the program. */
enum { KERNELS_FOR_ONE_ALONE = 32, MOST_ALONE = 16 };

/* Keeps the log's first error, without its file and line: they refer to rewritten source that the user never sees. */
static void note_failure(gs_cl_checked_program *checked, cl_program program)
{
    size_t bytes = 0;
    cl_device_id device = checked->targets.devices[0];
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
    gs_message_add(&checked->failure, "refusal", gs_bytes_of(&reason));
    gs_text_release(&reason);
    free(log);
}

static cl_program keep_if_built(gs_cl_checked_program *checked, cl_program program, cl_int result)
{
    if (program && result == CL_SUCCESS)
        return program;
    note_failure(checked, program);
    if (program)
        gs_cl.clReleaseProgram(program);
    return NULL;
}

static cl_program build_part(gs_cl_checked_program *checked, const char *settings, gs_bytes part, bool is_whole)
{
    const gs_cl_targets *targets = &checked->targets;
    const char *sources[] = {settings, gs_message_string(part, "source")};
    const char *options = gs_message_string(part, "options");
    cl_program program = gs_cl.clCreateProgramWithSource(targets->context, 2, sources, NULL, NULL);
    cl_int result = CL_INVALID_PROGRAM;
    /* PoCL 3.1 can fail a build while another process writes the same program to its cache. */
    for (int tries = 0; program && result != CL_SUCCESS && tries < 2; tries++)
        result = is_whole ? gs_cl.clBuildProgram(program, targets->count, targets->devices, options, NULL, NULL)
                          : gs_cl.clCompileProgram(program, targets->count, targets->devices, options, 0, NULL, NULL,
                                                   NULL, NULL);
    return keep_if_built(checked, program, result);
}

static cl_program link_parts(gs_cl_checked_program *checked, const char *settings, gs_bytes reply, const char *options)
{
    gs_text list = {0};
    for (gs_bytes part; !list.failed && gs_message_next(&reply, "part", &part);) {
        cl_program compiled = build_part(checked, settings, part, false);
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
        linked = gs_cl.clLinkProgram(checked->targets.context, checked->targets.count, checked->targets.devices,
                                     options, count, parts, NULL, NULL, &result);
        linked = keep_if_built(checked, linked, result);
    }
    for (size_t i = 0; i < count; i++)
        gs_cl.clReleaseProgram(parts[i]);
    gs_text_release(&list);
    return linked;
}

static bool list_kernels(gs_cl_checked_program *checked)
{
    size_t count = 0;
    for (gs_bytes rest = checked->manifest->message, entry; gs_message_next(&rest, "kernel", &entry);)
        count++;
    checked->kernels = calloc(count + 1, sizeof *checked->kernels);
    bool is_listed = checked->kernels != NULL;
    for (gs_bytes rest = checked->manifest->message, entry; is_listed && gs_message_next(&rest, "kernel", &entry);) {
        gs_cl_checked_entry *kernel = &checked->kernels[checked->kernel_count++];
        gs_bytes name = gs_message_get(entry, "name");
        kernel->entry = entry;
        is_listed = gs_map_put(&checked->kernels_by_name, gs_hash_bytes(name.start, name.length), kernel);
    }
    return is_listed;
}

static void rewrite(gs_cl_checked_program *checked)
{
    gs_bytes inputs = gs_bytes_of(&checked->inputs);
    if (!gs_cl_checked_program_has_inputs(checked)) {
        gs_text_append(&checked->failure, inputs.start, inputs.length);
        return;
    }
    gs_text request = {0};
    gs_cl_begin_request(&request, "rewrite", NULL, 0);
    gs_message_add(&request, "inputs", inputs);
    gs_bytes rules = gs_sender_settings()->rules;
    for (gs_bytes text; gs_message_next(&rules, GS_RULE_SUPPRESSIONS, &text);)
        gs_message_add(&request, GS_RULE_SUPPRESSIONS, text);
    gs_text reply = gs_cl_ask_rewriter(&request);
    gs_bytes manifest = gs_message_get(gs_bytes_of(&reply), "manifest");
    if (!manifest.start) {
        checked->failure = reply;
        return;
    }
    checked->manifest = gs_cl_manifest_add(manifest);
    if (checked->manifest && list_kernels(checked))
        checked->rewritten = reply;
    else
        gs_text_release(&reply);
}

static bool is_for_host(const gs_cl_checked_program *checked)
{
    gs_cl_context *context = gs_cl_context_hold(checked->targets.context, false);
    bool is_on_host = context && context->is_on_host;
    if (context)
        gs_cl_context_drop(context);
    return is_on_host;
}

static void compile(gs_cl_checked_program *checked, size_t kernel)
{
    bool is_on_host = is_for_host(checked);
    size_t share = is_on_host ? checked->kernel_count / KERNELS_FOR_ONE_ALONE : 0;
    bool is_alone = checked->alone_count < share && checked->alone_count < MOST_ALONE;
    char settings[SETTINGS_BYTES];
    (void)snprintf(settings, sizeof settings, is_alone ? "%s" GS_CLC_FOR_ONE_KERNEL : "%s",
                   is_on_host ? GS_CLC_FOR_HOST : "\n", kernel);
    gs_bytes reply = gs_bytes_of(&checked->rewritten);
    const char *link_options = gs_message_get(gs_bytes_of(&checked->inputs), "link").start;
    cl_program built = link_options ? link_parts(checked, settings, reply, link_options)
                                    : build_part(checked, settings, gs_message_get(reply, "part"), true);
    *(is_alone ? &checked->kernels[kernel].alone : &checked->handle) = gs_cl_own(checked->targets.context, built);
    checked->alone_count += is_alone;
    if (!is_alone || !built)
        gs_text_release(&checked->rewritten);
}

bool gs_cl_checked_program_rewrite(gs_cl_checked_program *checked)
{
    gs_mutex_lock(&checked->lock);
    if (!checked->was_rewritten) {
        gs_compiling_begin(NULL);
        rewrite(checked);
        /* NVIDIA's driver builds only once the device is idle. By a later launch, a kernel may be waiting for the host.
         */
        if (checked->rewritten.length && !is_for_host(checked))
            compile(checked, 0);
        gs_compiling_end();
    }
    checked->was_rewritten = true;
    gs_mutex_unlock(&checked->lock);
    return checked->manifest != NULL;
}

cl_program gs_cl_checked_program_compile(gs_cl_checked_program *checked, size_t kernel)
{
    gs_mutex_lock(&checked->lock);
    if (checked->rewritten.length && !checked->kernels[kernel].alone) {
        gs_compiling_begin(NULL);
        compile(checked, kernel);
        gs_compiling_end();
    }
    cl_program program = checked->kernels[kernel].alone ? checked->kernels[kernel].alone : checked->handle;
    gs_mutex_unlock(&checked->lock);
    return program;
}

gs_bytes gs_cl_checked_program_failure(gs_cl_checked_program *checked)
{
    gs_mutex_lock(&checked->lock);
    gs_bytes failure = gs_bytes_of(&checked->failure);
    gs_mutex_unlock(&checked->lock);
    return failure;
}
