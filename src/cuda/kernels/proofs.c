#include "cuda/kernels/proofs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/kernels/sources.h"
#include "cuda/kernels/stand_ins.h"
#include "events/sender.h"
#include "prove/memory.h"
#include "prove/widen.h"
#include "runtime/stats.h"
#include "runtime/work_queue.h"

enum {
    /* For a rough guess at a launch's duration: one thread's time per instruction, and a multiprocessor's
     * throughput. */
    INSTRUCTION_NS = 6,
    INSTRUCTIONS_PER_NS = 64,
    LONG_LAUNCH_IN_PROOFS = 4,
    LONGEST_PAUSE = 1 << 14,
    MOST_EAGER_PROOFS = 64,
    SHORT_LAUNCH_NS = 250000,
    MOST_LAUNCHES_WITHOUT_PROOF = 12,
};

/* The last two different launches that no verdict covered. */
typedef struct {
    gs_launch_value *latest, *earlier;
    unsigned news;          /* how many different launches have missed since the last request */
    unsigned pause, waited; /* in launches; proofs back off while no later launch can use them */
} misses;

struct gs_proofs {
    gs_kernel *kernel;
    gs_prover *prover; /* NULL if no launch can be proved */
    int input_of[GS_MAX_LAUNCH_VALUES];
    gs_verdicts verdicts;
    gs_partial_twins partials;
    uint64_t proof_ns, thread_instructions; /* both from the last proof */
    uint64_t waited_ns;                     /* for all proofs */
    gs_remembered *last_made, *last_wide;
    bool takes_partial_twins;
    /* A proof can vouch for what is left unchecked to keep a kernel's rounding. Its launches wait for theirs, until one
     * does not. */
    atomic_int eager_proofs_left;
    atomic_int launches_without_proof; /* since one was put off; or 0 */

    atomic_flag misses_are_in_use;
    misses missed;
    atomic_bool work_has_ended;
    atomic_bool work_is_posted; /* while set, the background thread owns the fields below */
    gs_work_item work;
    misses request;
    gs_widener widener;
    bool is_widening;
    gs_launch_value values[];
};

static size_t bytes_of_values(const gs_proofs *proofs)
{
    return gs_prover_value_count(proofs->prover) * sizeof(gs_launch_value);
}

static void tell_stats(const gs_proofs *proofs, const gs_verdict *verdict)
{
    gs_kernel_event event = {.kernel = proofs->kernel->function->name,
                             .site_count = (uint32_t)verdict->obligation_count};
    gs_stats_send(event);
    for (size_t i = 0; i < verdict->obligation_count; i++) {
        const gs_obligation *site = &proofs->prover->obligations.items[i];
        event.site = (uint32_t)i + 1;
        event.reason = gs_doubt_text(verdict->doubts[i]);
        event.file = site->file;
        event.line = site->file ? site->line : site->ptx_line;
        if (verdict->doubts[i])
            gs_stats_send(event);
    }
}

static bool is_news(const gs_proofs *proofs, const gs_verdict *verdict)
{
    const gs_verdict *last = proofs->last_made ? proofs->last_made->verdict : NULL;
    return !last || memcmp(last->doubts, verdict->doubts, verdict->obligation_count) != 0;
}

/* `place` is NULL, or a verdict to replace. The kernel must be locked to write. */
static gs_remembered *keep(gs_proofs *proofs, gs_verdict *verdict, gs_remembered *place)
{
    if (!verdict)
        return NULL;
    if (gs_sender_settings()->stats && is_news(proofs, verdict))
        tell_stats(proofs, verdict);
    proofs->thread_instructions = verdict->thread_instructions;
    if (place) {
        free(place->verdict);
        place->verdict = verdict;
    }
    gs_remembered *kept = proofs->last_made = place ? place : gs_remember(&proofs->verdicts, verdict);
    kept->use = verdict->doubt_count && proofs->takes_partial_twins
                    ? gs_partial_twin_for(&proofs->partials, proofs->kernel, proofs->prover, verdict)
                    : NULL;
    return kept;
}

static void publish(gs_verdict *verdict, void *subject)
{
    gs_proofs *proofs = subject;
    gs_lock_to_write(&proofs->kernel->lock);
    /* Each wider verdict of one search covers the one before, and so can replace it. */
    bool replaces = proofs->is_widening && proofs->last_wide == proofs->last_made;
    proofs->last_wide = keep(proofs, verdict, replaces ? proofs->last_wide : NULL);
    proofs->is_widening = true;
    gs_unlock(&proofs->kernel->lock);
}

static void prove_request(void *subject)
{
    gs_proofs *proofs = subject;
    const misses *request = &proofs->request;
    gs_verdict *exact = gs_prove_launch(proofs->prover, request->latest);
    proofs->is_widening = false;
    if (exact && !gs_prove_widely(&proofs->widener, request->latest, request->earlier, exact))
        publish(exact, proofs);
    else
        free(exact);
    proofs->work_has_ended = true;
    proofs->work_is_posted = false;
}

/* Returns whether the last launch that missed had the same numbers. */
static bool note_miss(gs_proofs *proofs, const gs_launch_value *values)
{
    misses *missed = &proofs->missed;
    size_t size_bytes = bytes_of_values(proofs);
    if (atomic_flag_test_and_set(&proofs->misses_are_in_use))
        return false;
    if (atomic_exchange(&proofs->work_has_ended, false)) {
        missed->news = 0;
        missed->waited = 0;
    }
    bool repeats = gs_same_numbers(proofs->prover, missed->latest, values);
    if (!repeats) {
        gs_launch_value *oldest = missed->earlier;
        missed->earlier = missed->latest;
        missed->latest = oldest;
        missed->news++;
    }
    memcpy(missed->latest, values, size_bytes);
    bool was_useful = !proofs->last_wide || proofs->last_wide->was_recalled;
    if (!proofs->work_is_posted && (repeats || missed->news > 1) && (was_useful || ++missed->waited > missed->pause)) {
        missed->pause = was_useful ? 0 : 2 * missed->pause % LONGEST_PAUSE + 1;
        memcpy(proofs->request.latest, values, size_bytes);
        memcpy(proofs->request.earlier, missed->earlier[GS_VALUE_GRID].number ? missed->earlier : values, size_bytes);
        proofs->work_is_posted = true;
        gs_work_post(&proofs->work);
    }
    atomic_flag_clear(&proofs->misses_are_in_use);
    return repeats;
}

static int input_at(const gs_plan *plan, const gs_parameter_word *word)
{
    for (size_t i = 0; i < plan->inputs.count && word->size_bytes == sizeof(uint64_t); i++) {
        const gs_plan_input *input = &plan->inputs.items[i];
        if (!input->variable && input->parameter == word->parameter && input->offset_in_parameter == word->offset)
            return (int)i;
    }
    return -1;
}

static gs_proofs *start(gs_kernel *kernel, const gs_plan *plan)
{
    gs_problem problem;
    gs_prover *prover = gs_sources_prover(kernel->function, kernel->context->device.capability, &problem);
    size_t count = prover ? gs_prover_value_count(prover) : 0;
    gs_proofs *proofs = calloc(1, sizeof *proofs + 4 * count * sizeof(gs_launch_value));
    if (!proofs) {
        gs_prover_release(prover);
        return NULL;
    }
    proofs->kernel = kernel;
    proofs->prover = prover;
    proofs->takes_partial_twins = !plan->is_machine_code && !plan->rounding_is_uncertain;
    if (plan->rounding_is_uncertain || (plan->is_machine_code && plan->ptx_only_checks))
        proofs->eager_proofs_left = MOST_EAGER_PROOFS;
    proofs->widener = (gs_widener){.prover = prover, .take = publish, .context = proofs};
    proofs->work = (gs_work_item){prove_request, proofs, GS_WORK_PROOF, NULL};
    proofs->missed = (misses){.latest = proofs->values, .earlier = proofs->values + count};
    proofs->request = (misses){.latest = proofs->values + 2 * count, .earlier = proofs->values + 3 * count};
    for (size_t i = GS_VALUE_WORDS; i < count; i++)
        proofs->input_of[i] = input_at(plan, &prover->words.items[i - GS_VALUE_WORDS]);
    if (!prover)
        gs_stats_send((gs_kernel_event){.kernel = kernel->function->name, .reason = problem.message});
    return proofs;
}

void gs_read_launch_numbers(const gs_prover *prover, const CUlaunchConfig *config, void *const *parameters,
                            gs_launch_value *values)
{
    const unsigned shape[GS_VALUE_WORDS] = {config->gridDimX,      config->gridDimY,  config->gridDimZ,
                                            config->blockDimX,     config->blockDimY, config->blockDimZ,
                                            config->sharedMemBytes};
    for (size_t i = 0; i < GS_VALUE_WORDS; i++)
        values[i] = (gs_launch_value){.number = shape[i]};
    for (size_t i = 0; i < prover->words.count; i++) {
        const gs_parameter_word *word = &prover->words.items[i];
        values[GS_VALUE_WORDS + i] = (gs_launch_value){
            .number = gs_number_in_word(word, (const char *)parameters[word->parameter] + word->offset)};
    }
}

static void mark_pointers(const gs_proofs *proofs, const gs_bounds *bounds, gs_launch_value *values)
{
    for (size_t i = GS_VALUE_WORDS; i < gs_prover_value_count(proofs->prover); i++) {
        const gs_bounds *object = proofs->input_of[i] < 0 ? NULL : &bounds[proofs->input_of[i]];
        if (!object || object->base + object->size_bytes == GS_ADDRESS_LIMIT)
            continue;
        values[i].is_pointer = true;
        if (object->pointer - object->base <= object->size_bytes) {
            values[i].bytes_before = object->pointer - object->base;
            values[i].bytes_after = object->size_bytes - values[i].bytes_before;
        }
    }
}

static uint64_t launch_ns(const gs_proofs *proofs, const gs_launch_value *values, uint64_t thread_instructions)
{
    double threads = 1;
    for (size_t i = 0; i < GS_VALUE_DYNAMIC_SHARED; i++)
        threads *= (double)values[i].number;
    double each_ns = threads / (INSTRUCTIONS_PER_NS * proofs->kernel->context->device.multiprocessors);
    double all_ns = (double)thread_instructions * (each_ns > INSTRUCTION_NS ? each_ns : INSTRUCTION_NS);
    return all_ns < UINT32_MAX ? (uint64_t)all_ns : UINT32_MAX;
}

static gs_remembered *prove_now(gs_proofs *proofs, __typeof__(gs_prove_launch) *prove, const gs_launch_value *values,
                                bool is_first)
{
    int saved_errno = errno;
    uint64_t start_us = gs_now_us();
    gs_verdict *verdict = prove(proofs->prover, values);
    uint64_t proof_ns = 1000 * (gs_now_us() - start_us + 1);
    gs_verdict *wider = verdict && is_first ? gs_prove_for_any_offset(proofs->prover, values, verdict) : NULL;
    gs_lock_upgrade(&proofs->kernel->lock);
    proofs->proof_ns = proof_ns;
    proofs->waited_ns += proof_ns;
    keep(proofs, wider, NULL);
    gs_remembered *kept = keep(proofs, verdict, NULL);
    errno = saved_errno;
    return kept;
}

static bool doubts_only_global_memory(const gs_prover *prover, const gs_verdict *verdict)
{
    for (size_t i = 0; i < verdict->obligation_count; i++)
        if (verdict->doubts[i] && !prover->obligations.items[i].is_global)
            return false;
    return true;
}

static bool may_spare_compiler(const gs_proofs *proofs)
{
    return proofs->waited_ns < proofs->kernel->deferred_ns && !proofs->kernel->has_full_stand_in;
}

/* A few short launches lose less in a stand-in with every check than they would wait for a long proof. */
static const gs_remembered *prove_or_put_off(gs_proofs *proofs, const gs_launch *launch, const gs_launch_needs *needs,
                                             const gs_launch_value *values, bool is_first)
{
    gs_kernel *kernel = proofs->kernel;
    if (kernel->deferred_ns && gs_kernel_is_large(kernel) &&
        launch_ns(proofs, values, gs_prover_instruction_count(proofs->prover)) < SHORT_LAUNCH_NS) {
        const gs_remembered *known = prove_now(proofs, gs_prove_launch_quickly, values, is_first);
        if (known)
            return known;
        if (gs_stand_in_choose(kernel, launch, needs, NULL, (gs_urgency){0})) {
            proofs->launches_without_proof = 1;
            return NULL;
        }
    }
    return prove_now(proofs, gs_prove_launch, values, is_first);
}

static bool ends_patience(gs_proofs *proofs, bool repeats)
{
    return proofs->launches_without_proof &&
           (repeats || ++proofs->launches_without_proof > MOST_LAUNCHES_WITHOUT_PROOF) &&
           atomic_exchange(&proofs->launches_without_proof, 0);
}

/* For a launch that no verdict covers. Returns NULL unless it waits for one. */
static const gs_remembered *prove_if_due(gs_proofs *proofs, const gs_launch *launch, const gs_launch_needs *needs,
                                         const gs_launch_value *values, bool is_first)
{
    if (gs_sender_settings()->forces_proofs)
        return prove_now(proofs, gs_prove_launch, values, is_first);
    if (ends_patience(proofs, note_miss(proofs, values)))
        return prove_now(proofs, gs_prove_launch, values, true);
    if (!launch->node && (is_first || may_spare_compiler(proofs)))
        return prove_or_put_off(proofs, launch, needs, values, is_first);
    bool is_due = launch->node || (proofs->eager_proofs_left > 0 && proofs->eager_proofs_left--) ||
                  launch_ns(proofs, values, proofs->thread_instructions) >= LONG_LAUNCH_IN_PROOFS * proofs->proof_ns;
    return is_due ? prove_now(proofs, gs_prove_launch, values, is_first) : NULL;
}

gs_proof_outcome gs_proofs_consult(gs_kernel *kernel, const gs_launch *launch, const gs_launch_needs *needs,
                                   const gs_plan *plan, void *const *parameters, const gs_bounds *bounds)
{
    const gs_settings *settings = gs_sender_settings();
    if (settings->no_proofs || !gs_proofs_may_apply(plan))
        return (gs_proof_outcome){0};
    if (!kernel->proofs)
        gs_lock_upgrade(&kernel->lock);
    bool is_first = !kernel->proofs;
    gs_proofs *proofs = is_first ? kernel->proofs = start(kernel, plan) : kernel->proofs;
    if (!proofs || !proofs->prover)
        return (gs_proof_outcome){0};

    gs_launch_value values[gs_prover_value_count(proofs->prover)];
    gs_read_launch_numbers(proofs->prover, &launch->config, parameters, values);
    mark_pointers(proofs, bounds, values);
    const gs_remembered *known = settings->forces_proofs ? NULL : gs_recall(&proofs->verdicts, values);
    if (!known)
        known = prove_if_due(proofs, launch, needs, values, is_first);
    if (!known)
        return (gs_proof_outcome){0};
    /* A kernel that leaves pointers to its stack needs a twin even when proved, to mark that stack as ended for
     * later kernels. */
    if (!known->verdict->doubt_count)
        return (gs_proof_outcome){.is_whole = !plan->leaves_stack_pointers, .proves_arrays = plan->is_machine_code};
    if (plan->is_machine_code && doubts_only_global_memory(proofs->prover, known->verdict))
        return (gs_proof_outcome){.proves_arrays = true};
    if (proofs->eager_proofs_left > 0)
        proofs->eager_proofs_left = 0;
    return (gs_proof_outcome){
        .partial = known->use,
        .urgency = {.launch_ns = launch_ns(proofs, values, known->verdict->thread_instructions), .is_first = is_first}};
}

void gs_proofs_release(gs_kernel *kernel, gs_context *context)
{
    gs_proofs *proofs = kernel->proofs;
    if (!proofs)
        return;
    if (proofs->prover)
        proofs->prover->is_abandoned = true;
    gs_work_cancel(&proofs->work);
    gs_partial_twins_release(&proofs->partials, context);
    gs_verdicts_release(&proofs->verdicts);
    gs_prover_release(proofs->prover);
    free(proofs);
}
