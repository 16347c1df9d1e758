#include "opencl/objects/checked.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/hash.h"
#include "clc/protocol.h"
#include "opencl/objects/checked_build.h"
#include "opencl/objects/notify.h"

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
    const gs_cl_checked_entry *found =
        gs_map_get(&checked->program->kernels_by_name, gs_hash_bytes(signature->name, strlen(signature->name)));
    if (!found)
        return false;
    gs_bytes entry = found->entry;
    uint64_t index = checked->index = (size_t)(found - checked->program->kernels);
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
    return index <= UINT16_MAX && strlen(checked->roles) == signature->parameter_count;
}

static bool allocate(gs_cl_checked *checked)
{
    gs_bytes proof = gs_message_get(checked->entry, "proof");
    checked->step_count = proof.length / sizeof(gs_proof_step);
    checked->launch = calloc(1, checked->launch_bytes);
    checked->bounds = calloc(2 * checked->entry_count, sizeof *checked->bounds);
    checked->scalars = calloc(strlen(checked->roles) + 1, sizeof *checked->scalars);
    checked->kept = calloc(strlen(checked->roles) + 1, sizeof *checked->kept);
    checked->steps = malloc(proof.length + 1);
    checked->values = malloc((checked->step_count + 1) * sizeof *checked->values);
    if (checked->steps && proof.length)
        memcpy(checked->steps, proof.start, proof.length);
    return checked->launch && checked->bounds && checked->scalars && checked->kept && checked->steps && checked->values;
}

void gs_cl_checked_describe(gs_cl_checked *checked, gs_cl_checked_program *program, cl_kernel original,
                            const gs_cl_signature *signature)
{
    checked->program = program;
    if (!program || !gs_cl_checked_program_rewrite(program) || !find_in_manifest(checked, signature))
        return;
    checked->hides_addresses = !gs_message_get(checked->entry, "reveals").start;
    checked->is_described = allocate(checked);
    size_t required[3] = {0};
    gs_cl.clGetKernelWorkGroupInfo(original, program->targets.devices[0], CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                   sizeof required, required, NULL);
    checked->required_items = required[0] * required[1] * required[2];
}

void gs_cl_checked_release(gs_cl_checked *checked)
{
    if (checked->handle)
        gs_cl.clReleaseKernel(checked->handle);
    for (size_t i = 0; checked->kept && checked->roles[i]; i++)
        free(checked->kept[i].value);
    gs_cl_checked_program_drop(checked->program);
    free(checked->kept);
    free(checked->launch);
    free(checked->bounds);
    free(checked->scalars);
    free(checked->steps);
    free(checked->values);
}

void gs_cl_checked_expect_unseen_arguments(void)
{
    may_miss_arguments = true;
}

bool gs_cl_checked_applies(const gs_cl_checked *checked, cl_device_id device)
{
    return checked->is_described && !may_miss_arguments && gs_cl_checked_program_is_for(checked->program, device);
}

void gs_cl_checked_explain(gs_cl_checked *checked, const gs_cl_signature *signature)
{
    if (checked->was_explained || atomic_exchange(&checked->was_explained, true))
        return;
    gs_bytes failure = checked->program ? gs_cl_checked_program_failure(checked->program) : (gs_bytes){0};
    gs_gap_event gap = {.reason = gs_message_get(failure, "refusal").start,
                        .advice = gs_message_get(failure, "advice").start,
                        .way = GS_WAY_GUARDED};
    if (gap.reason)
        gs_cl_send_own_gap(gap, signature);
    else
        gs_cl_send_gap(checked->program ? GS_CL_GAP_CHECKED_REFUSED : GS_CL_GAP_NO_SOURCE, signature);
}
