#include "opencl/objects/checked.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "clc/protocol.h"
#include "opencl/objects/checked_build.h"
#include "opencl/objects/notify.h"
#include "opencl/programs/programs.h"

/* A thread's stack size when RLIMIT_STACK is unlimited. */
enum { SMALL_STACK_BYTES = 2 << 20 };

static atomic_bool may_miss_arguments;

/* PoCL keeps the private memory of a whole work-group on one thread's stack. A table that the compiler could share in
 * the program's own kernel is there for each work-item in the checked one. */
static uint64_t work_items_that_fit(uint64_t private_bytes)
{
    struct rlimit stack = {0};
    uint64_t stack_bytes =
        getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur != RLIM_INFINITY ? stack.rlim_cur : SMALL_STACK_BYTES;
    return private_bytes ? stack_bytes / 4 * 3 / (private_bytes + GS_CLC_VECTOR_BYTES) : UINT64_MAX;
}

static bool find_in_manifest(gs_cl_checked *checked, const gs_cl_signature *signature)
{
    const gs_cl_manifest *manifest = checked->program->manifest;
    gs_bytes rest = manifest->message;
    gs_bytes entry;
    uint64_t index = 0;
    while (gs_message_next(&rest, "kernel", &entry) && strcmp(gs_message_string(entry, "name"), signature->name) != 0)
        index++;
    checked->entry = entry;
    checked->roles = gs_message_string(entry, "roles");
    checked->is_partial = gs_message_get(entry, "partial").start != NULL;
    checked->writes_unseen = gs_message_get(entry, "unseen").start != NULL;
    checked->sees_groups = gs_message_get(entry, "sees_groups").start != NULL;
    checked->polls = gs_message_get(entry, "polls").start != NULL;
    checked->may_be_reordered = gs_message_get(entry, "reordered").start != NULL;
    checked->most_work_items = work_items_that_fit(strtoull(gs_message_string(entry, "private_bytes"), NULL, 10));
    checked->dependence = strtoull(gs_message_string(entry, "dependence"), NULL, 10);
    checked->who = (uint64_t)manifest->id << GS_CLC_MANIFEST_SHIFT | index << GS_CLC_KERNEL_SHIFT;
    size_t entries = 0;
    for (const char *role = checked->roles; *role; role++)
        entries += *role != GS_ROLE_VALUE;
    checked->entry_count = entries ? entries : 1;
    checked->launch_bytes = sizeof(gs_clc_launch) + 2 * checked->entry_count * sizeof(gs_clc_bounds);
    return entry.start && index <= UINT16_MAX && strlen(checked->roles) == signature->parameter_count;
}

static bool allocate(gs_cl_checked *checked)
{
    gs_bytes proof = gs_message_get(checked->entry, "proof");
    checked->step_count = proof.length / sizeof(gs_proof_step);
    checked->launch = calloc(1, checked->launch_bytes);
    checked->bounds = calloc(2 * checked->entry_count, sizeof *checked->bounds);
    checked->scalars = calloc(strlen(checked->roles) + 1, sizeof *checked->scalars);
    checked->steps = malloc(proof.length + 1);
    checked->values = malloc((checked->step_count + 1) * sizeof *checked->values);
    if (checked->steps && proof.length)
        memcpy(checked->steps, proof.start, proof.length);
    return checked->launch && checked->bounds && checked->scalars && checked->steps && checked->values;
}

/* PoCL's name for a kernel may differ from the source's, which the manifest has. */
static cl_kernel create_like(const gs_cl_checked_program *program, cl_kernel original)
{
    char name[GS_MAX_NAME_BYTES];
    return GS_CL_ASK(clGetKernelInfo, original, CL_KERNEL_FUNCTION_NAME, &name)
               ? gs_cl.clCreateKernel(program->handle, name, NULL)
               : NULL;
}

void gs_cl_checked_make(gs_cl_checked *checked, cl_kernel original, const gs_cl_signature *signature)
{
    cl_program program = NULL;
    if (GS_CL_ASK(clGetKernelInfo, original, CL_KERNEL_PROGRAM, &program))
        checked->program = gs_cl_checked_program_of(program);
    bool is_found =
        checked->program && gs_cl_checked_program_build(checked->program) && find_in_manifest(checked, signature);
    checked->hides_addresses = is_found && !gs_message_get(checked->entry, "reveals").start;
    checked->handle = is_found && allocate(checked) ? create_like(checked->program, original) : NULL;
    if (!checked->handle)
        return;
    cl_device_id device = checked->program->targets.devices[0];
    gs_cl.clGetKernelWorkGroupInfo(checked->handle, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof checked->own_local_bytes,
                                   &checked->own_local_bytes, NULL);
    size_t required[3] = {0};
    gs_cl.clGetKernelWorkGroupInfo(checked->handle, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required,
                                   required, NULL);
    checked->required_items = required[0] * required[1] * required[2];
}

void gs_cl_checked_clone(gs_cl_checked *clone, const gs_cl_checked *original)
{
    gs_cl_checked_release(clone);
    *clone = (gs_cl_checked){.program = gs_cl_checked_program_hold(original->program),
                             .roles = original->roles,
                             .who = original->who,
                             .dependence = original->dependence,
                             .is_partial = original->is_partial,
                             .writes_unseen = original->writes_unseen,
                             .sees_groups = original->sees_groups,
                             .polls = original->polls,
                             .may_be_reordered = original->may_be_reordered,
                             .hides_addresses = original->hides_addresses,
                             .required_items = original->required_items,
                             .entry_count = original->entry_count,
                             .own_local_bytes = original->own_local_bytes,
                             .most_work_items = original->most_work_items,
                             .entry = original->entry,
                             .launch_bytes = original->launch_bytes};
    if (!original->handle || !allocate(clone))
        return;
    memcpy(clone->scalars, original->scalars, strlen(clone->roles) * sizeof *clone->scalars);
    clone->handle = gs_cl.clCloneKernel(original->handle, NULL);
}

void gs_cl_checked_release(gs_cl_checked *checked)
{
    if (checked->handle)
        gs_cl.clReleaseKernel(checked->handle);
    gs_cl_checked_program_drop(checked->program);
    free(checked->launch);
    free(checked->bounds);
    free(checked->scalars);
    free(checked->steps);
    free(checked->values);
}

void gs_cl_checked_note_result(gs_cl_checked *checked, cl_int result)
{
    if (result == CL_SUCCESS || !checked->handle)
        return;
    gs_cl.clReleaseKernel(checked->handle);
    checked->handle = NULL;
}

void gs_cl_checked_expect_unseen_arguments(void)
{
    may_miss_arguments = true;
}

bool gs_cl_checked_can_run(const gs_cl_checked *checked, cl_device_id device)
{
    return checked->handle && !may_miss_arguments && gs_cl_checked_program_is_for(checked->program, device);
}

void gs_cl_checked_explain(gs_cl_checked *checked, const gs_cl_signature *signature)
{
    if (checked->was_explained || atomic_exchange(&checked->was_explained, true))
        return;
    gs_bytes failure = checked->program ? gs_bytes_of(&checked->program->failure) : (gs_bytes){0};
    gs_gap_event gap = {.reason = gs_message_get(failure, "refusal").start,
                        .advice = gs_message_get(failure, "advice").start,
                        .way = GS_WAY_GUARDED};
    if (gap.reason)
        gs_cl_send_own_gap(gap, signature);
    else
        gs_cl_send_gap(checked->program ? GS_CL_GAP_CHECKED_REFUSED : GS_CL_GAP_NO_SOURCE, signature);
}
