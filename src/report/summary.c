#include "report/summary.h"

#include "report/demangle.h"
#include "report/fields.h"
#include "report/library_calls.h"
#include "report/ranks.h"
#include "report/stats.h"
#include "report/suppressing.h"

const char *gs_way_name(gs_way way)
{
    static const char *const names[GS_WAY_COUNT] = {
        [GS_WAY_PROVED] = "proved",
        [GS_WAY_CHECKED] = "checked",
        [GS_WAY_GUARDED] = "guarded",
        [GS_WAY_UNCHECKED] = "unchecked",
    };
    return names[way];
}

json_t *gs_summary_new(void)
{
    json_t *launches = json_object();
    for (gs_way way = 0; way < GS_WAY_COUNT; way++)
        gs_set_number(launches, gs_way_name(way), 0);
    return json_pack("{sssisisosb}", "type", "summary", "version", GS_REPORT_VERSION, "errors", 0, "launches", launches,
                     "gpu_used", false);
}

static void add_kernel(json_t *gap, json_t *kernel)
{
    json_t *kernels = gs_array_field(gap, "kernels");
    for (size_t i = 0; i < json_array_size(kernels); i++)
        if (json_equal(json_array_get(kernels, i), kernel))
            return;
    if (json_array_size(kernels) < GS_MAX_GAP_KERNELS)
        json_array_append(kernels, kernel);
    else
        gs_add_number(gap, "omitted_kernels", 1);
}

/* Returns NULL if there is no room for another. */
static json_t *gap_like(json_t *summary, json_t *other)
{
    json_t *gaps = gs_array_field(summary, "gaps");
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        json_t *gap = json_array_get(gaps, i);
        if (gs_same_field(gap, other, "reason") && gs_same_field(gap, other, "way"))
            return gap;
    }
    if (json_array_size(gaps) == GS_MAX_GAPS)
        return NULL;
    json_t *gap = json_copy(other);
    json_object_del(gap, "kernels");
    json_object_del(gap, "omitted_kernels");
    return json_array_append_new(gaps, gap) == 0 ? gap : NULL;
}

static void merge_gap(json_t *summary, json_t *other)
{
    json_t *gap = gap_like(summary, other);
    if (!gap) {
        gs_add_number(summary, "omitted_gaps", 1);
        return;
    }
    const json_t *kernels = json_object_get(other, "kernels");
    size_t count = json_array_size(kernels);
    for (size_t i = 0; i < count && i < GS_MAX_GAP_KERNELS; i++)
        add_kernel(gap, json_array_get(kernels, i));
    gs_add_number(gap, "omitted_kernels", count > GS_MAX_GAP_KERNELS ? count - GS_MAX_GAP_KERNELS : 0);
    gs_add_number(gap, "omitted_kernels", gs_field_number(other, "omitted_kernels"));
    json_object_update_missing(gap, other);
}

void gs_summary_add_gap(json_t *summary, const gs_gap_event *gap)
{
    if (gap->is_about_call) {
        gs_summary_add_unchecked_call(summary, gap->subject ? gap->subject : "", gap->reason ? gap->reason : "");
        return;
    }
    json_t *record = json_object();
    gs_set_string(record, "way", gs_way_name(gap->way));
    gs_set_string(record, "reason", gap->reason);
    gs_set_string(record, "advice", gap->advice);
    json_t *kernels = json_array();
    json_array_append_new(kernels, gs_demangled_value(gap->subject));
    gs_set_array(record, "kernels", kernels);
    merge_gap(summary, record);
    json_decref(record);
}

void gs_summary_add_tally(json_t *summary, const gs_tally *tally)
{
    for (gs_way way = 0; way < GS_WAY_COUNT; way++)
        gs_add_number(json_object_get(summary, "launches"), gs_way_name(way), tally->launches[way]);
    gs_summary_count_library_calls(summary, tally->library_calls);
    gs_set_flag(summary, "gpu_used", tally->saw_gpu);
    gs_add_number(summary, "lost_events", tally->lost_events);
    if (tally->uncompared_launches)
        gs_summary_add_gap(summary, &(gs_gap_event){.reason = "the checks of some launches gave no result, "
                                                              "as when the program ends first or their queue fails",
                                                    .way = GS_WAY_UNCHECKED});
}

void gs_summary_add_incomplete(json_t *summary, const char *file)
{
    json_array_append_new(gs_array_field(summary, "incomplete"), gs_string_value(file));
}

static void add_unmet(json_t *summary, json_t *reason)
{
    json_t *reasons = gs_array_field(summary, "unmet");
    for (size_t i = 0; i < json_array_size(reasons); i++)
        if (json_equal(json_array_get(reasons, i), reason))
            return;
    if (json_array_size(reasons) < GS_MAX_UNMET)
        json_array_append(reasons, reason);
}

void gs_summary_add_unmet(json_t *summary, const char *reason)
{
    json_t *value = gs_string_value(reason);
    add_unmet(summary, value);
    json_decref(value);
}

void gs_summary_merge(json_t *summary, json_t *other)
{
    const char *way = NULL;
    json_t *count = NULL;
    json_t *launches = json_object_get(other, "launches");
    json_object_foreach(launches, way, count)
    {
        gs_add_number(json_object_get(summary, "launches"), way, json_integer_value(count));
    }
    gs_set_flag(summary, "gpu_used", !gs_has_field(other, "gpu_used") || gs_field_flag(other, "gpu_used"));
    gs_add_number(summary, "lost_events", gs_field_number(other, "lost_events"));
    gs_add_number(summary, "omitted_errors", gs_field_number(other, "omitted_errors"));
    gs_add_number(summary, "omitted_gaps", gs_field_number(other, "omitted_gaps"));

    const json_t *gaps = json_object_get(other, "gaps");
    for (size_t i = 0; i < json_array_size(gaps); i++)
        if (i < GS_MAX_GAPS)
            merge_gap(summary, json_array_get(gaps, i));
        else
            gs_add_number(summary, "omitted_gaps", 1);
    json_t *incomplete = json_object_get(other, "incomplete");
    if (json_array_size(incomplete))
        json_array_extend(gs_array_field(summary, "incomplete"), incomplete);
    const json_t *unmet = json_object_get(other, "unmet");
    for (size_t i = 0; i < json_array_size(unmet); i++)
        add_unmet(summary, json_array_get(unmet, i));
    gs_add_number(summary, "suppressed", gs_field_number(other, "suppressed"));
    gs_merge_suppression_uses(summary, other);
    gs_merge_library_calls(summary, other);
    gs_merge_kernels(summary, other);
    gs_merge_ranks(summary, other);
    json_object_update_missing(summary, other);
}

bool gs_summary_is_complete(const json_t *summary)
{
    return summary && !gs_field_number(summary, "lost_events") &&
           !json_array_size(json_object_get(summary, "incomplete"));
}

bool gs_summary_is_sound(const json_t *summary)
{
    return gs_summary_is_complete(summary) && !json_array_size(json_object_get(summary, "unmet"));
}
