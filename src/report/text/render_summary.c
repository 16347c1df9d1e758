#include "report/text/render.h"

#include <stdlib.h>
#include <string.h>

#include "report/fields.h"
#include "report/findings.h"
#include "report/library_calls.h"
#include "report/ranks.h"
#include "report/stats.h"
#include "report/summary.h"

enum { SHOWN_SUPPRESSIONS = 20 };

static void put_launches(gs_page *page, const json_t *summary)
{
    const json_t *launches = json_object_get(summary, "launches");
    if (!gs_launch_total(launches) && !gs_field_flag(summary, "gpu_used") && !gs_field_number(summary, "errors") &&
        gs_summary_is_complete(summary))
        gs_page_printf(page, "no GPU call was seen, so nothing was checked");
    else
        gs_page_launches(page, launches);
}

static void put_losses(gs_page *page, const json_t *summary)
{
    if (gs_field_number(summary, "omitted_errors")) {
        gs_page_label(page, "incomplete");
        gs_page_printf(page, "only the first %d faulty places are shown, and ", GS_MAX_PLACES);
        gs_page_count(page, gs_field_number(summary, "omitted_errors"), "further error is", "further errors are");
        gs_page_printf(page, " left out");
        gs_page_end_line(page);
    }
    if (gs_field_number(summary, "lost_events")) {
        gs_page_label(page, "incomplete");
        gs_page_count(page, gs_field_number(summary, "lost_events"), "message from the program was",
                      "messages from the program were");
        gs_page_printf(page, " lost, so errors may be missing");
        gs_page_end_line(page);
    }
    const json_t *files = json_object_get(summary, "incomplete");
    for (size_t i = 0; i < json_array_size(files); i++) {
        gs_page_label(page, "incomplete");
        gs_page_printf(page, "%s was cut short or damaged, so errors may be missing",
                       json_string_value(json_array_get(files, i)));
        gs_page_end_line(page);
    }
}

/* The JSON has the kernel's whole name. */
static void put_unmet_reason(gs_page *page, const char *reason)
{
    size_t lead = strlen(GS_UNMET_EXACTNESS);
    const char *rest =
        strncmp(reason, GS_UNMET_EXACTNESS, lead) == 0 ? strstr(reason + lead, GS_UNMET_BY_KERNEL) : NULL;
    char *kernel = rest ? strndup(reason + lead, (size_t)(rest - reason) - lead) : NULL;
    if (kernel) {
        gs_page_printf(page, GS_UNMET_EXACTNESS);
        gs_page_name(page, kernel);
    }
    gs_page_printf(page, "%s", kernel ? rest : reason);
    free(kernel);
}

static void put_unmet(gs_page *page, const json_t *summary)
{
    const json_t *reasons = json_object_get(summary, "unmet");
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        gs_page_label(page, "failed");
        put_unmet_reason(page, json_string_value(json_array_get(reasons, i)));
        gs_page_end_line(page);
    }
}

static void put_suppressions(gs_page *page, const json_t *summary)
{
    if (gs_field_number(summary, "suppressed")) {
        gs_page_label(page, "suppressed");
        gs_page_count(page, gs_field_number(summary, "suppressed"), "occurrence", "occurrences");
        gs_page_end_line(page);
    }
    const json_t *uses = json_object_get(summary, "suppressions");
    size_t unused = 0;
    for (size_t i = 0; i < json_array_size(uses); i++) {
        const json_t *use = json_array_get(uses, i);
        if (gs_field_flag(use, "matched") || ++unused > SHOWN_SUPPRESSIONS)
            continue;
        gs_page_label(page, "note");
        gs_page_printf(page, "the suppression at %s:%lld matched nothing", gs_field_string(use, "file"),
                       gs_field_number(use, "line"));
        gs_page_end_line(page);
    }
    gs_page_remainder(page, "  ", unused, SHOWN_SUPPRESSIONS, "unused suppression");
}

static void put_ranks(gs_page *page, const json_t *summary)
{
    if (!gs_rank_count(summary))
        return;
    gs_page_printf(page, "; on ");
    gs_page_ranks(page, summary);
    if (gs_rank_count(summary) < (size_t)gs_field_number(summary, "job_size"))
        gs_page_printf(page, " of %lld", gs_field_number(summary, "job_size"));
}

void gs_render_summary(gs_page *page, const json_t *summary)
{
    long long errors = gs_field_number(summary, "errors");
    gs_page_printf(page, "gpusan: ");
    gs_page_colour(page, errors ? GS_RED : GS_GREEN);
    gs_page_count(page, errors, "error", "errors");
    gs_page_colour(page, GS_PLAIN);
    gs_page_printf(page, "; ");
    put_launches(page, summary);
    put_ranks(page, summary);
    gs_page_end_line(page);

    page->shows_stats |= gs_has_field(summary, "kernels");
    bool in_full = page->shows_stats || page->shows_gaps || errors || !gs_summary_is_sound(summary);
    gs_render_library_calls(page, summary, in_full);
    if (in_full)
        gs_render_gaps(page, summary);
    else
        gs_render_gaps_briefly(page, summary);
    put_suppressions(page, summary);
    put_losses(page, summary);
    put_unmet(page, summary);
    gs_render_kernels(page, summary);
}
