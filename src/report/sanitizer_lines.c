#include "report/sanitizer_lines.h"

#include <string.h>

#include "base/vocabulary.h"
#include "report/fields.h"
#include "report/summary.h"

static bool is(const json_t *record, const char *key, const char *word)
{
    const char *found = gs_field_string(record, key);
    return found && strcmp(found, word) == 0;
}

gs_sanitizer_class gs_sanitizer_class_of(const json_t *record)
{
    if (is(record, "kind", gs_kind_name(GS_LEAK)))
        return GS_SANITIZER_LEAK;
    if (is(record, "kind", gs_kind_name(GS_DOUBLE_FREE)) || is(record, "kind", gs_kind_name(GS_INVALID_FREE)))
        return GS_SANITIZER_FREE;
    if (is(record, "kind", gs_kind_name(GS_API_ERROR)))
        return GS_SANITIZER_API;
    if (is(record, "kind", gs_kind_name(GS_ASSERTION)))
        return gs_field_flag(record, "trap") ? GS_SANITIZER_TRAP : GS_SANITIZER_ASSERT;
    return gs_has_field(record, "kernel") || !gs_has_field(record, "access") ? GS_SANITIZER_ACCESS
                                                                             : GS_SANITIZER_HOST_ACCESS;
}

const char *gs_sanitizer_space(const json_t *record)
{
    return is(record, "space", "shared")     ? "shared"
           : is(record, "space", "local")    ? "local"
           : is(record, "space", "constant") ? "constant"
                                             : "global";
}

void gs_page_sanitizer_text(gs_page *page, const json_t *record)
{
    const char *access = gs_field_string(record, "access");
    switch (gs_sanitizer_class_of(record)) {
    case GS_SANITIZER_LEAK:
        gs_page_printf(page, "Leaked %lld bytes", gs_field_number(record, "leaked_bytes"));
        break;
    case GS_SANITIZER_FREE:
        gs_page_printf(page, "Malloc/Free error encountered: %s",
                       is(record, "kind", gs_kind_name(GS_DOUBLE_FREE)) ? "Double free" : "Invalid pointer to free");
        break;
    case GS_SANITIZER_API:
        gs_page_printf(page, "Failed API call");
        break;
    case GS_SANITIZER_ASSERT:
        gs_page_printf(page, "Warp assert");
        break;
    case GS_SANITIZER_TRAP:
        gs_page_printf(page, "Trace/breakpoint trap");
        break;
    case GS_SANITIZER_ACCESS:
        gs_page_printf(page, "Invalid __%s__ %s of size %lld bytes", gs_sanitizer_space(record),
                       gs_is_known_access(access) ? access : "access", gs_field_number(record, "size"));
        break;
    default:
        gs_page_printf(page, "Host API memory access error");
    }
}

void gs_render_sanitizer_error(gs_page *page, const char *prefix, const json_t *record)
{
    gs_page_printf(page, "%s ", prefix);
    gs_page_sanitizer_text(page, record);
    if (gs_sanitizer_class_of(record) == GS_SANITIZER_LEAK)
        gs_page_printf(page, " at the place below");
    gs_page_end_line(page);
}

void gs_render_sanitizer_summary(gs_page *page, const char *prefix, const json_t *summary)
{
    /* A script that looks for "ERROR SUMMARY: 0 errors" must not find it after a run that proves nothing. */
    long long errors = gs_field_number(summary, "errors");
    gs_page_printf(page, "%s ERROR SUMMARY: ", prefix);
    if (errors || gs_summary_is_sound(summary))
        gs_page_count(page, errors, "error", "errors");
    else
        gs_page_printf(page, "unknown, since the check was incomplete");
    gs_page_end_line(page);
}
