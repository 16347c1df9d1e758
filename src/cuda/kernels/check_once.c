#include "cuda/kernels/check_once.h"

#include <string.h>

#include "cuda/objects/objects.h"
#include "events/sender.h"
#include "plan/launch_key.h"
#include "runtime/stats.h"

/* The key lies on the program's stack. */
enum { MOST_KEY_WORDS = 3072 };

/* Returns false if the GPU is left to choose it. */
static bool read_cluster(const CUlaunchConfig *config, gs_launch_shape *shape)
{
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION)
            return false;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(shape->cluster, &config->attrs[i].value.clusterDim, sizeof shape->cluster);
    }
    return true;
}

/* The variants for one mask differ only in their resources. */
static bool may_look_up(gs_kernel *kernel, const gs_plan *plan, uint64_t by_address)
{
    if (!by_address)
        return plan->uses_table;
    const gs_loaded_twin *twin = gs_kernel_loaded_twin(kernel, (gs_variant){.by_address = by_address});
    return !twin || twin->plan.uses_table;
}

static gs_check_once_answer consult(const gs_check_once_question *asked, gs_loaded_twin *twin, bool looks_up)
{
    const gs_plan *plan = &twin->plan;
    gs_check_once_answer answer = {0};
    const CUlaunchConfig *config = &asked->launch->config;
    gs_launch_shape shape = {.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                             .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                             .dynamic_shared_bytes = config->sharedMemBytes,
                             .settings_version = asked->kernel->settings_version,
                             .objects_version = looks_up ? gs_objects_version() + 1 : 0};
    size_t most_words = gs_launch_key_words(plan);
    /* No key describes the device heap. */
    if (!gs_plan_can_check_once(plan) || asked->needs->maybe_in_heap || most_words > MOST_KEY_WORDS ||
        !read_cluster(config, &shape))
        return answer;
    uint64_t key[most_words];
    size_t key_words = gs_launch_key_fill(plan, &shape, asked->parameters, asked->bounds, key);
    answer.applies = key_words > 0;
    answer.key_hash = answer.applies ? gs_launch_key_hash(key, key_words) : 0;
    CUstream stream = gs_stream_of(asked->launch);
    bool is_large = 2 * asked->needs->blocks >= asked->kernel->context->device.multiprocessors;
    answer.is_clean = answer.applies && !asked->launch->node &&
                      gs_clean_launches_recall(&twin->clean_launches, asked->kernel->context, answer.key_hash, key,
                                               key_words, is_large ? &stream : NULL, &answer.ticket);
    return answer;
}

gs_check_once_answer gs_check_once_consult(const gs_check_once_question *asked, gs_loaded_twin *usual)
{
    const gs_plan *plan = &usual->plan;
    gs_kernel *kernel = asked->kernel;
    if (gs_sender_settings()->no_proofs)
        return (gs_check_once_answer){0};
    gs_check_once_answer answer = consult(asked, usual, may_look_up(kernel, plan, asked->needs->by_address));
    /* For PTX, the prover gives a reason for each access. */
    if (!answer.applies && plan->is_machine_code && !kernel->obstacle_is_noted &&
        !atomic_exchange(&kernel->obstacle_is_noted, true))
        gs_stats_send(
            (gs_kernel_event){.kernel = kernel->function->name,
                              .reason = plan->repetition.obstacle ? plan->repetition.obstacle : GS_DEPENDS_ON_DATA});
    return answer;
}

gs_check_once_answer gs_check_once_consult_in_part(const gs_check_once_question *asked, const gs_loaded_twin *full,
                                                   gs_loaded_twin *partial)
{
    return consult(asked, partial, full->plan.uses_table);
}
