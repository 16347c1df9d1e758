#include "report/library_calls.h"

#include "report/fields.h"

enum { MAX_UNCHECKED_CALLS = 1000, SHOWN_BRIEFLY = 3, SHOWN_IN_FULL = 20 };

static json_t *account_of(json_t *summary)
{
    if (!gs_has_field(summary, "library_calls"))
        json_object_set_new(summary, "library_calls", json_pack("{si}", "checked", 0));
    return json_object_get(summary, "library_calls");
}

void gs_summary_count_library_calls(json_t *summary, uint64_t checked)
{
    if (checked)
        gs_add_number(account_of(summary), "checked", checked);
}

void gs_summary_add_unchecked_call(json_t *summary, const char *call, const char *reason)
{
    json_t *calls = gs_array_field(account_of(summary), "unchecked");
    json_t *entry = json_pack("{soso}", "call", gs_string_value(call), "reason", gs_string_value(reason));
    size_t index = 0;
    while (index < json_array_size(calls) && !json_equal(json_array_get(calls, index), entry))
        index++;
    if (index == MAX_UNCHECKED_CALLS)
        gs_add_number(summary, "omitted_gaps", 1);
    else if (index == json_array_size(calls))
        json_array_append(calls, entry);
    json_decref(entry);
}

void gs_merge_library_calls(json_t *summary, const json_t *other)
{
    const json_t *account = json_object_get(other, "library_calls");
    const json_t *calls = json_object_get(account, "unchecked");
    gs_summary_count_library_calls(summary, gs_field_number(account, "checked"));
    for (size_t i = 0; i < json_array_size(calls) && i < MAX_UNCHECKED_CALLS; i++)
        gs_summary_add_unchecked_call(summary, gs_field_string(json_array_get(calls, i), "call"),
                                      gs_field_string(json_array_get(calls, i), "reason"));
}

void gs_render_library_calls(gs_page *page, const json_t *summary, bool in_full)
{
    const json_t *account = json_object_get(summary, "library_calls");
    const json_t *calls = json_object_get(account, "unchecked");
    size_t count = json_array_size(calls);
    size_t most = page->shows_stats ? count : in_full ? SHOWN_IN_FULL : SHOWN_BRIEFLY;
    if (!json_is_object(account))
        return;
    gs_page_label(page, "library calls");
    gs_page_printf(page, "%lld checked by their arguments", gs_field_number(account, "checked"));
    for (size_t i = 0; i < count && i < most; i++) {
        const json_t *entry = json_array_get(calls, i);
        if (in_full) {
            gs_page_end_line(page);
            gs_page_printf(page, "    not checked: %s: %s", gs_field_string(entry, "call"),
                           gs_field_string(entry, "reason"));
        } else {
            gs_page_printf(page, "%s%s", i ? ", " : "; not checked: ", gs_field_string(entry, "call"));
        }
    }
    if (count > most && !in_full)
        gs_page_printf(page, " and %zu more", count - most);
    gs_page_end_line(page);
    if (in_full)
        gs_page_remainder(page, "    ", count, most, "call");
}
