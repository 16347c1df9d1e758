#include "report/text/render.h"

#include <string.h>

#include "report/fields.h"
#include "report/ranks.h"
#include "report/record.h"
#include "report/system_code.h"
#include "report/text/elements.h"
#include "report/text/hints.h"

enum { SHOWN_HOST_CALLERS = 4 };

static bool is_leak(const json_t *record)
{
    return strcmp(gs_field_string(record, "kind"), "leak") == 0;
}

static const char *space_word(const json_t *record)
{
    const char *space = gs_field_string(record, "space");
    if (!gs_is_opencl(record))
        return space;
    return strcmp(space, "shared") == 0 ? "__local" : strcmp(space, "local") == 0 ? "__private" : space;
}

static void put_ranks(gs_page *page, const json_t *record)
{
    if (!gs_rank_count(record))
        return;
    gs_page_printf(page, ", on ");
    gs_page_ranks(page, record);
}

static void put_assertion(gs_page *page, const json_t *record)
{
    const char *expression = gs_field_string(json_object_get(record, "assertion"), "expression");
    gs_page_printf(page, " failed");
    if (expression || gs_field_flag(record, "trap"))
        gs_page_printf(page, ": %s", expression ? expression : "the kernel ran a trap");
}

static void put_headline(gs_page *page, const json_t *record)
{
    gs_page_printf(page, "gpusan: ");
    gs_page_colour(page, GS_RED);
    gs_page_printf(page, "error: ");
    gs_page_error_name(page, record);
    if (gs_is_assertion(record))
        put_assertion(page, record);
    long long bytes = gs_field_number(record, is_leak(record) ? "leaked_bytes" : "size");
    bool is_in_red_zone = gs_field_flag(record, "red_zone");
    if (bytes && !is_in_red_zone) {
        gs_page_printf(page, " of ");
        gs_page_count(page, bytes, "byte", "bytes");
    }
    if (is_leak(record) && gs_field_number(record, "count") > 1)
        gs_page_printf(page, " (%lld objects)", gs_field_number(record, "count"));
    if (gs_has_field(record, "space"))
        gs_page_printf(page, " in %s memory", space_word(record));
    if (bytes && is_in_red_zone) {
        gs_page_printf(page, " (the changes span ");
        gs_page_count(page, bytes, "byte", "bytes");
        gs_page_printf(page, ")");
    }
    gs_page_colour(page, GS_PLAIN);
    put_ranks(page, record);
    gs_page_end_line(page);
}

static void put_frame_line(gs_page *page, const char *lead, const json_t *frame)
{
    gs_page_printf(page, "%s ", lead);
    gs_page_frame(page, frame);
    gs_page_end_line(page);
}

static const char *autograd_role(const json_t *frame)
{
    return gs_has_field(frame, "autograd") ? gs_field_string(frame, "autograd") : "";
}

static void put_hidden_callers(gs_page *page, size_t hidden)
{
    if (!hidden)
        return;
    gs_page_printf(page, "    and ");
    gs_page_count(page, hidden, "more caller", "more callers");
    gs_page_end_line(page);
}

/* The nearest line of Python is shown however many native frames come before it. So is the nearest of a forward
 * operator, and of the call that started a backward pass. */
static void put_host_callers(gs_page *page, const json_t *stack)
{
    size_t first = gs_user_frame_index(stack);
    size_t shown = 0;
    size_t hidden = 0;
    bool has_shown_python = !gs_has_field(json_array_get(stack, first), "module");
    const char *role = autograd_role(json_array_get(stack, first));
    for (size_t i = first + 1; i < json_array_size(stack); i++) {
        const json_t *frame = json_array_get(stack, i);
        if (gs_field_flag(frame, "system"))
            continue;
        bool is_python = !gs_has_field(frame, "module");
        if (strcmp(role, autograd_role(frame)) != 0) {
            role = autograd_role(frame);
            put_hidden_callers(page, hidden);
            put_frame_line(page,
                           strcmp(role, "forward") == 0 ? "    for the gradient of" : "    in the backward pass from",
                           frame);
            shown = SHOWN_HOST_CALLERS;
            hidden = 0;
        } else if (shown < SHOWN_HOST_CALLERS || (is_python && !has_shown_python)) {
            put_frame_line(page, "    called from", frame);
            shown++;
        } else {
            hidden++;
        }
        has_shown_python |= is_python;
    }
    put_hidden_callers(page, hidden);
}

static void put_host_stack(gs_page *page, const char *lead, const json_t *stack)
{
    if (!json_array_size(stack))
        return;
    const json_t *frame = json_array_get(stack, gs_user_frame_index(stack));
    gs_page_printf(page, "%s ", lead);
    gs_page_frame(page, frame);
    gs_page_printf(page, "%s", strcmp(autograd_role(frame), "forward") == 0 ? ", for its gradient" : "");
    gs_page_end_line(page);
    put_host_callers(page, stack);
}

/* The quoted line comes first, then the library functions that it called, then its own callers. */
static void put_device_chain(gs_page *page, const json_t *record)
{
    const json_t *stack = json_object_get(record, "device_stack");
    size_t depth = json_array_size(stack);
    size_t quoted = gs_user_frame_index(stack);
    for (size_t i = quoted; i > 0; i--)
        put_frame_line(page, "    which calls", json_array_get(stack, i - 1));
    for (size_t i = quoted + 1; i < depth; i++)
        put_frame_line(page, "    called from", json_array_get(stack, i));

    const char *kernel = gs_field_string(record, "kernel");
    const char *outermost = depth ? gs_field_string(json_array_get(stack, depth - 1), "function") : NULL;
    if (outermost && strcmp(outermost, kernel) != 0) {
        gs_page_printf(page, "    in kernel ");
        gs_page_name(page, kernel);
        gs_page_end_line(page);
    }
}

static void append_coordinates(gs_text *out, const char *lead, const json_t *axes)
{
    if (json_array_size(axes))
        gs_text_printf(out, "%s (%lld,%lld,%lld)", lead, json_integer_value(json_array_get(axes, 0)),
                       json_integer_value(json_array_get(axes, 1)), json_integer_value(json_array_get(axes, 2)));
}

/* They go on a line of their own if the place leaves no room. */
static void put_details(gs_page *page, const json_t *record)
{
    gs_text details = {0};
    if (!gs_has_field(record, "line") && gs_has_field(record, "ptx_line"))
        gs_text_printf(&details, ", PTX line %lld", gs_field_number(record, "ptx_line"));
    if (!gs_has_field(record, "line") && gs_has_field(record, "code_offset"))
        gs_text_printf(&details, ", code offset 0x%llx", (unsigned long long)gs_field_number(record, "code_offset"));
    append_coordinates(&details, gs_is_opencl(record) ? ", work-item" : ", thread", json_object_get(record, "thread"));
    append_coordinates(&details, gs_is_opencl(record) ? " of group" : " of block", json_object_get(record, "block"));
    if (gs_has_field(record, "call"))
        gs_text_printf(&details, ", in a call to %s", gs_field_string(record, "call"));
    if (details.length) {
        const char *text = details.bytes + strspn(details.bytes, ", ");
        gs_page_continue(page, strlen(text), ", ", "      ");
        gs_page_printf(page, "%s", text);
    }
    page->text.failed |= details.failed;
    gs_text_release(&details);
}

static void put_place(gs_page *page, const json_t *record)
{
    json_t *frame = gs_faulty_frame(record);
    gs_page_printf(page, "  %s ", is_leak(record) ? "allocated at" : "at");
    gs_page_frame(page, frame);
    put_details(page, record);
    gs_page_end_line(page);
    if (gs_has_field(frame, "source")) {
        gs_page_printf(page, "  %5lld | %s", gs_field_number(frame, "line"), gs_field_string(frame, "source"));
        gs_page_end_line(page);
    }
    json_decref(frame);

    if (gs_has_field(record, "kernel"))
        put_device_chain(page, record);
    else
        put_host_callers(page, gs_faulty_stack(record));
}

static void put_suspects(gs_page *page, const json_t *suspects)
{
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        const json_t *suspect = json_array_get(suspects, i);
        const json_t *stack = json_object_get(suspect, "stack");
        gs_page_printf(page, "  suspect %zu: ", i + 1);
        gs_page_name(page, gs_has_field(suspect, "kernel") ? gs_field_string(suspect, "kernel") : "");
        gs_page_end_line(page);
        if (json_array_size(stack))
            put_frame_line(page, "    launched at", json_array_get(stack, gs_user_frame_index(stack)));
    }
}

static void put_stream(gs_page *page, const char *stream)
{
    if (strncmp(stream, "0x", 2) == 0)
        gs_page_printf(page, "stream %s", stream);
    else
        gs_page_printf(page, "the %s stream", stream);
}

static void put_package_frame(gs_page *page, const char *lead, const json_t *stack)
{
    for (size_t i = 0; i < gs_user_frame_index(stack); i++) {
        if (!gs_has_field(json_array_get(stack, i), "module")) {
            put_frame_line(page, lead, json_array_get(stack, i));
            return;
        }
    }
}

/* If one line of the program made both uses, the race is in the Python package that it calls. */
static void put_package_uses(gs_page *page, const json_t *earlier, const json_t *later)
{
    if (!json_equal(json_array_get(earlier, gs_user_frame_index(earlier)),
                    json_array_get(later, gs_user_frame_index(later))))
        return;
    put_package_frame(page, "    the old use is at", earlier);
    put_package_frame(page, "    the new use is at", later);
}

static void put_reuse(gs_page *page, const json_t *record)
{
    const json_t *reuse = json_object_get(record, "reuse");
    put_host_stack(page, "  its memory was given out again at", json_object_get(reuse, "allocated"));
    put_host_stack(page, "  and used at", json_object_get(reuse, "used"));
    if (!gs_has_field(record, "stream") || !gs_has_field(reuse, "stream"))
        return;
    gs_page_printf(page, "  the new use is in ");
    put_stream(page, gs_field_string(reuse, "stream"));
    gs_page_printf(page, ", which does not wait for the old one in ");
    put_stream(page, gs_field_string(record, "stream"));
    gs_page_end_line(page);
    put_package_uses(page, json_object_get(record, "stack"), json_object_get(reuse, "used"));
}

void gs_render_error(gs_page *page, const json_t *record)
{
    const json_t *object = json_object_get(record, "object");
    const json_t *allocated = json_object_get(object, "allocated");
    const json_t *stack = json_object_get(record, "stack");
    const json_t *hit = json_object_get(record, "hit");
    bool in_kernel = gs_has_field(record, "kernel");

    put_headline(page, record);
    put_place(page, record);
    if (!is_leak(record)) {
        if (gs_has_field(record, "arithmetic")) {
            gs_page_printf(page, "  %s", gs_field_string(record, "arithmetic"));
            gs_page_end_line(page);
        }
        gs_render_object(page, record);
        gs_render_element(page, record);
        put_host_stack(page, "  allocated at", allocated);
        put_host_stack(page, "  freed at", json_object_get(object, "freed"));
        if (json_is_object(hit)) {
            gs_render_hit(page, hit);
            put_host_stack(page, "  that one was allocated at", json_object_get(hit, "allocated"));
        }
        if (in_kernel)
            put_host_stack(page, "  launched at", stack);
        put_host_stack(page, "  as a node of a graph, captured at", json_object_get(record, "captured"));
        put_reuse(page, record);
        put_suspects(page, json_object_get(record, "suspects"));
        if (gs_has_field(record, "note")) {
            gs_page_printf(page, "  note: %s", gs_field_string(record, "note"));
            gs_page_end_line(page);
        }
        if (gs_field_number(record, "count") > 1) {
            gs_page_printf(page, "  seen %lld times", gs_field_number(record, "count"));
            gs_page_end_line(page);
        }
    }
    gs_render_hints(page, record);
}

void gs_render_final_count(gs_page *page, const json_t *record)
{
    long long count = gs_field_number(record, "count");
    gs_page_printf(page, "gpusan: in all, ");
    if (is_leak(record))
        gs_page_printf(page, "%lld bytes in %lld objects: ", gs_field_number(record, "leaked_bytes"), count);
    else
        gs_page_printf(page, "%lld times: ", count);
    gs_page_error_name(page, record);
    gs_page_printf(page, " at ");
    json_t *frame = gs_faulty_frame(record);
    gs_page_frame(page, frame);
    json_decref(frame);
    put_ranks(page, record);
    gs_page_end_line(page);
}
