#include "opencl/programs/rewriter.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "clc/protocol.h"
#include "opencl/driver/chain.h"
#include "runtime/clock.h"
#include "runtime/helper.h"

enum { MAX_PROBES = 12, PROBE_LIMIT_MS = 10000, MAX_INFO_BYTES = 16 << 10 };

gs_text gs_cl_refusal(const char *reason)
{
    gs_text reply = {0};
    gs_message_add_string(&reply, "refusal", reason);
    return reply;
}

/* All that a compiler's macros may depend on. */
static gs_text identify(cl_device_id device)
{
    static const cl_device_info names[] = {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION,
                                           CL_DEVICE_EXTENSIONS};
    static const char *const variables[] = {"POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS",
                                            "AMD_OCL_BUILD_OPTIONS_APPEND"};
    char *info = calloc(MAX_INFO_BYTES + 1, 1);
    gs_text identity = {.failed = !info};
    for (size_t i = 0; i < GS_COUNT_OF(names) && !identity.failed; i++) {
        identity.failed = gs_cl.clGetDeviceInfo(device, names[i], MAX_INFO_BYTES, info, NULL) != CL_SUCCESS;
        gs_text_printf(&identity, "%s\n", info);
    }
    for (size_t i = 0; i < GS_COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        gs_text_printf(&identity, "%s\n", value ? value : "");
    }
    free(info);
    return identity;
}

bool gs_cl_begin_request(gs_text *request, const char *task, const cl_device_id *devices, size_t count)
{
    gs_text first = count ? identify(devices[0]) : (gs_text){0};
    bool are_alike = !first.failed;
    for (size_t i = 1; i < count && are_alike; i++) {
        gs_text other = identify(devices[i]);
        are_alike = !other.failed && strcmp(first.bytes, other.bytes) == 0;
        gs_text_release(&other);
    }
    if (are_alike) {
        gs_message_add_string(request, "task", task);
        gs_message_add(request, "device", gs_bytes_of(&first));
    }
    gs_text_release(&first);
    return are_alike;
}

static gs_text ask(const gs_text *request)
{
    gs_text reply = {0};
    gs_helper_outcome outcome =
        request->failed ? GS_HELPER_FAILED : gs_run_helper(GS_CLC_HELPER_NAME, gs_bytes_of(request), &reply);
    if (outcome == GS_HELPER_DONE)
        return reply;
    gs_text_release(&reply);
    if (outcome == GS_HELPER_FAILED)
        return gs_cl_refusal("gpusan's rewriter failed on its program");
    reply = gs_cl_refusal("this build of gpusan has no " GS_CLC_HELPER_NAME);
    gs_message_add_string(&reply, "advice", "install the package libclang-dev, and build gpusan again");
    return reply;
}

gs_text gs_cl_ask_rewriter(gs_text *request)
{
    gs_text reply = ask(request);
    gs_text_release(request);
    return reply;
}

/* Uses a private queue, so it does not wait for the program's commands. The wait has a time limit, because this may be
 * a callback on the driver thread that would run the probe. Returns the answers, to be freed, or NULL. */
static char *run_probe(cl_context context, cl_device_id device, cl_kernel kernel)
{
    char *answers = calloc(GS_CLC_ANSWER_BYTES + 1, 1);
    gs_cl_chain chain = {.queue = gs_cl.clCreateCommandQueue(context, device, 0, NULL), .is_in_order = true};
    cl_mem buffer = gs_cl.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, GS_CLC_ANSWER_BYTES, answers, NULL);
    size_t one = 1;
    chain.has_failed = !chain.queue || !buffer || gs_cl.clSetKernelArg(kernel, 0, sizeof buffer, &buffer) != CL_SUCCESS;
    GS_CL_STEP(&chain, false, clEnqueueNDRangeKernel, kernel, 1, NULL, &one, &one);
    GS_CL_STEP(&chain, true, clEnqueueReadBuffer, buffer, CL_FALSE, 0, GS_CLC_ANSWER_BYTES, answers);
    if (!chain.has_failed)
        gs_cl.clFlush(chain.queue);
    for (uint64_t start_us = gs_now_us(); answers && !chain.has_failed && !gs_cl_has_ended(chain.last);)
        if (!gs_keep_waiting(start_us, PROBE_LIMIT_MS))
            answers = NULL; /* leaked, since the pending read may still write there */
    gs_cl_chain_release(&chain);
    if (buffer)
        gs_cl.clReleaseMemObject(buffer);
    if (chain.queue)
        gs_cl.clReleaseCommandQueue(chain.queue);
    return answers;
}

static bool answer_probe(gs_bytes reply, cl_context context, cl_device_id device, gs_text *answers)
{
    const char *source = gs_message_string(reply, "probe");
    cl_program program = gs_cl.clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (!program)
        return false;
    cl_kernel kernel = NULL;
    if (gs_cl.clBuildProgram(program, 1, &device, gs_message_string(reply, "options"), NULL, NULL) == CL_SUCCESS)
        kernel = gs_cl.clCreateKernel(program, GS_CLC_PROBE_KERNEL, NULL);
    char *text = kernel ? run_probe(context, device, kernel) : NULL;
    const char *last_end = text ? strrchr(text, '\n') : NULL;
    if (last_end)
        gs_text_append(answers, text, last_end + 1 - text);
    bool is_answered = last_end != NULL;
    free(text);
    if (kernel)
        gs_cl.clReleaseKernel(kernel);
    gs_cl.clReleaseProgram(program);
    return is_answered;
}

gs_text gs_cl_ask_with_probes(gs_text *request, cl_context context, cl_device_id device)
{
    size_t own_length = request->length;
    gs_text answers = {0};
    gs_text reply = ask(request);
    for (int round = 0; gs_message_get(gs_bytes_of(&reply), "probe").start; round++) {
        bool is_answered = round < MAX_PROBES && answer_probe(gs_bytes_of(&reply), context, device, &answers);
        gs_text_release(&reply);
        request->length = own_length;
        gs_message_add(request, "answers", gs_bytes_of(&answers));
        reply = is_answered ? ask(request) : gs_cl_refusal("the driver did not tell which macros it defines");
    }
    gs_text_release(&answers);
    gs_text_release(request);
    return reply;
}
