#include "cuda/faults/samples.h"

#include "base/hash.h"
#include "cuda/bounds/crossings.h"
#include "cuda/objects/notify.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

enum { KEPT = 256 };

typedef struct {
    gs_fault_report report; /* the slot is vacant if this has no plan */
    bool is_accepted;       /* kept anyway, since its kernel may still have been running */
} sample;

static gs_mutex lock = GS_MUTEX(GS_RANK_SAMPLES);
static sample samples[KEPT];
static struct {
    uint32_t launch_serial, inputs;
} refutations[KEPT];
static const gs_plan *named_plans[KEPT]; /* a cache of plans that the summary already names */
static size_t sample_count, refutation_count;
static atomic_bool has_news;

static const gs_plan **place_of(const gs_plan *plan)
{
    return &named_plans[gs_hash_word((uintptr_t)plan) % KEPT];
}

static void name_in_summary(const gs_fault_report *report)
{
    if (*place_of(report->plan) != report->plan)
        gs_send_gap((gs_gap_event){.subject = report->finding.error.kernel,
                                   .reason = "it reaches an object through a pointer into another, which is taken to "
                                             "be on purpose; those accesses need only lie in live memory",
                                   .way = GS_WAY_CHECKED});
    *place_of(report->plan) = report->plan;
}

static void accept(sample *kept)
{
    const gs_fault *fault = &kept->report.fault;
    if (!kept->report.plan || kept->is_accepted)
        return;
    kept->is_accepted = true;
    name_in_summary(&kept->report);
    if (fault->argument)
        gs_learn_bias(fault->bounds.pointer, fault->hit.address);
}

static bool is_refuted(const gs_fault_report *report)
{
    for (size_t i = 0; i < KEPT; i++)
        if (refutations[i].launch_serial == report->launch_serial && refutations[i].inputs & report->fault.hit.tag)
            return true;
    return false;
}

void gs_samples_refute(uint32_t launch_serial, uint32_t inputs)
{
    if (!inputs)
        return;
    gs_mutex_lock(&lock);
    size_t place = refutation_count++ % KEPT;
    refutations[place].launch_serial = launch_serial;
    refutations[place].inputs = inputs;
    for (size_t i = 0; i < KEPT; i++) {
        gs_fault_report *report = &samples[i].report;
        if (!report->plan || report->launch_serial != launch_serial || !(report->fault.hit.tag & inputs))
            continue;
        if (samples[i].is_accepted)
            gs_learn_bias(report->fault.bounds.pointer, 0);
        gs_send_fault_report(report);
        report->plan = NULL;
    }
    gs_mutex_unlock(&lock);
}

bool gs_samples_judge(gs_fault_report *report)
{
    const gs_fault *fault = &report->fault;
    if (report->finding.is_dropped_input)
        return true;
    gs_object hit;
    gs_crossing crossing = gs_judge_crossing(fault, report->launch_serial, &hit);
    gs_error_event *error = &report->finding.error;
    error->has_hit = hit.size_bytes > 0;
    error->hit =
        (gs_event_object){.has_size = true, .size_bytes = hit.size_bytes, .base = hit.base, .name = error->hit.name};
    error->hit.pool = gs_pool_name(&hit);
    error->hit_offset = (int64_t)(fault->hit.address - hit.base);
    report->hit_allocated = hit.allocated;
    if (!fault->hit.is_sample)
        gs_samples_refute(report->launch_serial, fault->hit.tag & ~GS_LOOSE_TAG);
    if (crossing == GS_CROSSING_IS_ERROR)
        return true;

    gs_mutex_lock(&lock);
    bool is_error = crossing == GS_CROSSING_MAY_BE_BIASED && is_refuted(report);
    if (crossing == GS_CROSSING_IS_ALLOWED || fault->hit.tag == GS_LOOSE_TAG) {
        name_in_summary(report);
    } else if (!is_error) {
        sample *oldest = &samples[sample_count++ % KEPT];
        accept(oldest);
        *oldest = (sample){.report = *report};
        has_news = true;
    }
    gs_mutex_unlock(&lock);
    return is_error;
}

void gs_samples_accept(void)
{
    if (!has_news)
        return;
    gs_mutex_lock(&lock);
    has_news = false;
    for (size_t i = 0; i < KEPT; i++)
        accept(&samples[i]);
    gs_mutex_unlock(&lock);
}

void gs_samples_forget(const gs_plan *plan)
{
    gs_samples_accept();
    gs_mutex_lock(&lock);
    for (size_t i = 0; i < KEPT && i < sample_count; i++)
        if (samples[i].report.plan == plan)
            samples[i].report.plan = NULL;
    *place_of(plan) = NULL;
    gs_mutex_unlock(&lock);
}
