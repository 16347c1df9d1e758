#include "report/sarif.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "report/checkout.h"
#include "report/fields.h"
#include "report/record.h"
#include "report/summary.h"
#include "report/system_code.h"
#include "report/text/render.h"

#define SCHEMA "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
#define ROOT_ID "%SRCROOT%"
#define UNKNOWN_FILE "unknown"

/* GitHub refuses a whole file with more results. The summary says if the findings left any out. */
enum { MAX_RESULTS = 25000 };
_Static_assert((int)GS_MAX_PLACES <= (int)MAX_RESULTS, "each place is a result");

static json_t *uri_of(const char *path, const char *ending)
{
    gs_text uri = {0};
    gs_text_puts(&uri, *path == '/' ? "file://" : "");
    for (const unsigned char *next = (const unsigned char *)path; *next; next++)
        gs_text_printf(&uri, (*next < 0x80 && isalnum(*next)) || strchr("/-._~", *next) ? "%c" : "%%%02X", *next);
    gs_text_puts(&uri, ending);
    json_t *value = json_string(uri.bytes);
    gs_text_release(&uri);
    return value;
}

/* In a message, braces mark arguments, and brackets before a parenthesis make a link. */
static json_t *message_of(const char *text)
{
    bool may_link = strstr(text, "](") != NULL;
    gs_text escaped = {0};
    gs_text_puts(&escaped, "");
    for (; *text && strcmp(text, "\n") != 0; text++) {
        if (*text == '{' || *text == '}')
            gs_text_append(&escaped, text, 1);
        else if (may_link && strchr("[]\\", *text))
            gs_text_puts(&escaped, "\\");
        gs_text_append(&escaped, text, 1);
    }
    json_t *message = json_pack("{ss}", "text", escaped.bytes);
    gs_text_release(&escaped);
    return message;
}

static json_t *message_of_page(gs_page *page)
{
    static const char opening[] = "gpusan: error: ";
    const char *text = page->text.failed ? "out of memory" : page->text.bytes;
    json_t *message = message_of(strncmp(text, opening, strlen(opening)) == 0 ? text + strlen(opening) : text);
    gs_text_release(&page->text);
    return message;
}

/* OpenCL source that the program passed as a string is named <source>. */
static bool is_in_file(const json_t *frame)
{
    const char *file = gs_field_string(frame, "file");
    return file && *file && *file != '<';
}

/* GitHub also refuses a file in which a result has no physical location, so a frame with no source is placed on line
 * 1 of its program or library. */
static json_t *physical_location(const json_t *frame, const char *root)
{
    const char *file = gs_field_string(frame, is_in_file(frame) ? "file" : "module");
    char *path = gs_checkout_path(root, file && *file ? file : UNKNOWN_FILE);
    if (!path)
        return NULL;
    long long line = is_in_file(frame) ? gs_field_number(frame, "line") : 0;
    json_t *location = json_pack("{s{soss*}s{sI}}", "artifactLocation", "uri", uri_of(path, ""), "uriBaseId",
                                 *path == '/' ? NULL : ROOT_ID, "region", "startLine", (json_int_t)(line ? line : 1));
    free(path);
    return location;
}

static json_t *location_of(const json_t *frame, const char *root)
{
    json_t *location = json_object();
    json_object_set_new(location, "physicalLocation", physical_location(frame, root));
    if (gs_has_field(frame, "function"))
        json_object_set_new(
            location, "logicalLocations",
            json_pack("[{sOss}]", "fullyQualifiedName", json_object_get(frame, "function"), "kind", "function"));
    return location;
}

static json_t *user_frame(const json_t *stack)
{
    return json_array_get(stack, gs_user_frame_index(stack));
}

static void add_related(json_t *related, const char *what, const json_t *stack, const char *root)
{
    if (!is_in_file(user_frame(stack)))
        return;
    json_t *location = location_of(user_frame(stack), root);
    gs_set_number(location, "id", json_array_size(related) + 1);
    json_object_set_new(location, "message", message_of(what));
    json_array_append_new(related, location);
}

static const json_t *first_frame_with_file(const json_t *stack)
{
    for (size_t i = gs_user_frame_index(stack); i < json_array_size(stack); i++)
        if (is_in_file(json_array_get(stack, i)))
            return json_array_get(stack, i);
    return NULL;
}

/* A kernel that is in no file shows at its launch, or else where its object was allocated. */
static const json_t *nearest_known_frame(const json_t *record, const json_t *faulty)
{
    const json_t *stacks[] = {json_object_get(record, "stack"),
                              json_object_get(json_array_get(json_object_get(record, "suspects"), 0), "stack"),
                              json_object_get(json_object_get(record, "object"), "allocated")};
    for (size_t i = 0; i < GS_COUNT_OF(stacks); i++)
        if (first_frame_with_file(stacks[i]))
            return first_frame_with_file(stacks[i]);
    for (size_t i = 0; i < GS_COUNT_OF(stacks); i++)
        if (gs_has_field(user_frame(stacks[i]), "module"))
            return user_frame(stacks[i]);
    return faulty;
}

static json_t *result_of(const json_t *record, const char *root)
{
    gs_page page = {.folder = root, .hinted_lineinfo = true, .hinted_debug_info = true};
    gs_render_error(&page, record);
    json_t *result = json_pack("{sOsssosI}", "ruleId", json_object_get(record, "kind"), "level", "error", "message",
                               message_of_page(&page), "occurrenceCount", (json_int_t)gs_field_number(record, "count"));

    const json_t *stack = json_object_get(record, "stack");
    json_t *frame = gs_faulty_frame(record);
    const json_t *shown =
        is_in_file(frame) && !gs_asserts_in_absent_source(record) ? frame : nearest_known_frame(record, frame);
    bool shows_at_call = shown == user_frame(stack);
    json_object_set_new(result, "locations", json_pack("[o]", location_of(shown, root)));
    json_decref(frame);

    json_t *related = json_array();
    const json_t *object = json_object_get(record, "object");
    if (json_object_get(object, "allocated") != gs_faulty_stack(record))
        add_related(related, "allocated here", json_object_get(object, "allocated"), root);
    add_related(related, "freed here", json_object_get(object, "freed"), root);
    add_related(related, "the object that was hit was allocated here",
                json_object_get(json_object_get(record, "hit"), "allocated"), root);
    const json_t *reuse = json_object_get(record, "reuse");
    add_related(related, "its memory was given out again here", json_object_get(reuse, "allocated"), root);
    add_related(related, "and used here", json_object_get(reuse, "used"), root);
    if (gs_has_field(record, "kernel") && !shows_at_call)
        add_related(related, "launched here", stack, root);
    add_related(related, "captured here", json_object_get(record, "captured"), root);
    gs_set_array(result, "relatedLocations", related);
    return result;
}

static json_t *rules_of(const gs_findings *findings)
{
    json_t *rules = json_array();
    json_t *seen = json_object();
    for (size_t i = 0; i < findings->place_count; i++) {
        const char *kind = gs_field_string(findings->places[i].record, "kind");
        if (json_object_get(seen, kind))
            continue;
        json_object_set_new(seen, kind, json_true());
        json_t *description =
            json_sprintf(gs_is_assertion(findings->places[i].record) ? "GPU error: %s" : "GPU memory error: %s", kind);
        json_array_append_new(rules, json_pack("{sss{so}}", "id", kind, "shortDescription", "text", description));
    }
    json_decref(seen);
    return rules;
}

static json_t *invocation_of(const json_t *summary)
{
    gs_page page = {.shows_gaps = true};
    gs_render_summary(&page, summary);
    bool is_sound = gs_summary_is_sound(summary);
    bool has_left_out = gs_has_field(summary, "gaps") || gs_field_number(summary, "omitted_errors");
    const char *level = !is_sound ? "error" : has_left_out ? "warning" : "note";
    return json_pack("{sbs[{ssso}]}", "executionSuccessful", is_sound, "toolExecutionNotifications", "level", level,
                     "message", message_of_page(&page));
}

void gs_append_sarif(gs_text *out, const gs_findings *findings)
{
    char *root = gs_checkout_root();
    json_t *results = json_array();
    for (size_t i = 0; i < findings->place_count; i++)
        out->failed |= json_array_append_new(results, result_of(findings->places[i].record, root)) != 0;
    json_t *run = json_pack("{s{s{ssssso}}s[o]so}", "tool", "driver", "name", "gpusan", "version", GS_VERSION, "rules",
                            rules_of(findings), "invocations", invocation_of(findings->summary), "results", results);
    if (root)
        json_object_set_new(run, "originalUriBaseIds",
                            json_pack("{s{so}}", ROOT_ID, "uri", uri_of(root, root[1] ? "/" : "")));
    json_t *log = json_pack("{sssss[o]}", "$schema", SCHEMA, "version", "2.1.0", "runs", run);
    char *text = json_dumps(log, JSON_INDENT(1));
    out->failed |= !text;
    gs_text_printf(out, "%s\n", text ? text : "");
    free(text);
    json_decref(log);
    free(root);
}
