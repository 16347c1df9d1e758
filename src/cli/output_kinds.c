#include "cli/output_kinds.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "report/fields.h"
#include "report/sanitizer_lines.h"
#include "report/schema.h"
#include "rules/suppressions.h"

#define COLOUR "(\033\\[[0-9;]*m)?"
#define SECONDS ", [0-9]+\\.[0-9]{6}"

enum { SEARCHED_BYTES = 1024 };

static bool starts_with(gs_bytes bytes, const char *start)
{
    return bytes.length >= strlen(start) && memcmp(bytes.start, start, strlen(start)) == 0;
}

static gs_bytes after(gs_bytes bytes, size_t length)
{
    return (gs_bytes){bytes.start + length, bytes.length - length};
}

/* Looks only at the first bytes, up to a NUL. */
static bool matches(gs_bytes bytes, const char *expression)
{
    char text[SEARCHED_BYTES + 1] = "";
    memcpy(text, bytes.start, bytes.length < SEARCHED_BYTES ? bytes.length : SEARCHED_BYTES);
    regex_t compiled;
    if (regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool is_found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return is_found;
}

static gs_bytes take_line(gs_bytes *rest)
{
    const char *end = memchr(rest->start, '\n', rest->length);
    gs_bytes line = {rest->start, end ? (size_t)(end - rest->start) : rest->length};
    *rest = after(*rest, line.length + (end != NULL));
    return line;
}

static gs_bytes last_line(gs_bytes bytes)
{
    const char *end = memrchr(bytes.start, '\n', bytes.length - 1);
    return end ? after(bytes, (size_t)(end + 1 - bytes.start)) : bytes;
}

/* A merged report keeps its inputs' order of fields, but it has a summary. */
static bool is_json_report(gs_bytes contents)
{
    if (starts_with(contents, "{\"type\":\"error\",\"kind\":\""))
        return true;
    gs_bytes line = last_line(contents);
    json_t *last = starts_with(contents, "{") ? json_loadb(line.start, line.length, 0, NULL) : NULL;
    const char *type = gs_field_string(last, "type");
    bool is_report = type && strcmp(type, "summary") == 0 && gs_check_summary_record(last, &(gs_problem){0});
    json_decref(last);
    return is_report || starts_with(contents, "{\"type\":\"summary\",\"version\":1,\"errors\":");
}

static bool take_prefix(gs_bytes *line, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (starts_with(*line, *prefixes)) {
            *line = after(*line, strlen(*prefixes));
            return true;
        }
    }
    return false;
}

/* Notes come first, then perhaps one line in compute-sanitizer's manner, then an error or the summary. */
static bool is_text_report(gs_bytes rest, const char *const *prefixes)
{
    bool has_other_line = false;
    while (rest.length) {
        gs_bytes line = take_line(&rest);
        bool is_own = take_prefix(&line, prefixes);
        if (is_own &&
            matches(line, "^" COLOUR "(error: [a-z]+(-[a-z]+)+([ \033,]|$)|error: (leak|misaligned|wild|assertion)|"
                          "[0-9]+ errors?" COLOUR "; )"))
            return true;
        if (has_other_line)
            return false;
        has_other_line = !is_own || !starts_with(line, "note: ");
    }
    return !has_other_line;
}

/* Also accepts compute-sanitizer's log, which a script that moves to gpusan may have left at this path. */
static bool is_log(gs_bytes contents, const char *line_prefix)
{
    return starts_with(contents, GS_SANITIZER_PREFIX " COMPUTE-SANITIZER") ||
           starts_with(contents, GS_SANITIZER_PREFIX " CUDA-MEMCHECK") ||
           is_text_report(contents, (const char *[]){"gpusan: ", "clARMOR: ", line_prefix, NULL});
}

static bool is_clarmor_log(gs_bytes contents)
{
    return matches(last_line(contents), "^Found a total of [0-9]+ errors\\.\n?$") ||
           is_text_report(contents, (const char *[]){"", NULL});
}

/* One line, unless the command is quoted and has several. */
static bool is_times(gs_bytes contents)
{
    gs_bytes line = last_line(contents);
    return (line.start == contents.start || starts_with(contents, "\"")) &&
           matches(after(line, line.length > SEARCHED_BYTES ? line.length - SEARCHED_BYTES : 0),
                   SECONDS SECONDS SECONDS "\n?$");
}

/* A comment, a blank line or a rule of another shape is the user's work. */
static bool is_generated_suppressions(gs_bytes contents)
{
    for (gs_bytes rest = contents; rest.length;) {
        gs_bytes line = take_line(&rest);
        if (!starts_with(line, "kind=") || matches(line, "[ \t]#[^\"']*$|\r"))
            return false;
    }
    gs_suppressions list = {0};
    bool is_valid = gs_suppressions_read(&list, "", contents, &(gs_problem){0});
    gs_suppressions_release(&list);
    return is_valid;
}

bool gs_is_output_of_kind(gs_output_kind kind, gs_bytes contents, const char *line_prefix)
{
    if (!contents.length)
        return true;
    switch (kind) {
    case GS_OUTPUT_JSON:
        return is_json_report(contents);
    case GS_OUTPUT_TEXT:
        return is_log(contents, line_prefix);
    case GS_OUTPUT_SARIF:
        return matches(contents, "^\\{\\s*\"\\$schema\": ?\"[^\"]*sarif.*\"name\": ?\"gpusan\"");
    case GS_OUTPUT_SUPPRESSIONS:
        return is_generated_suppressions(contents);
    case GS_OUTPUT_CLARMOR_LOG:
        return is_clarmor_log(contents);
    case GS_OUTPUT_CLARMOR_TIMES:
        return is_times(contents);
    case GS_OUTPUT_TRACE:
        return starts_with(contents, "\x89GST\r\n");
    case GS_OUTPUT_SIM_JSON:
        return starts_with(contents, "{\"type\":\"scheme\",\"version\":");
    case GS_OUTPUT_SIM_CSV:
        return matches(contents, "^scheme,baseline,(preset,)?model,functional,");
    case GS_OUTPUT_SIM_CHART:
        return matches(contents, "^<svg xmlns=[^>]* viewBox=\"[^\"]*\" font-family=\"sans-serif\" font-size=\"12\">\n"
                                 "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n");
    case GS_OUTPUT_KIND_COUNT:
        break;
    }
    return false;
}

const char *gs_output_kind_name(gs_output_kind kind)
{
    static const char *const names[GS_OUTPUT_KIND_COUNT] = {
        [GS_OUTPUT_JSON] = "a JSON report",
        [GS_OUTPUT_TEXT] = "a text report",
        [GS_OUTPUT_SARIF] = "a SARIF report",
        [GS_OUTPUT_SUPPRESSIONS] = "a list of suppressions",
        [GS_OUTPUT_CLARMOR_LOG] = "a log",
        [GS_OUTPUT_CLARMOR_TIMES] = "a file of times",
        [GS_OUTPUT_TRACE] = "a trace",
        [GS_OUTPUT_SIM_JSON] = "a simulation's JSON",
        [GS_OUTPUT_SIM_CSV] = "a simulation's CSV",
        [GS_OUTPUT_SIM_CHART] = "a simulation's chart",
    };
    return names[kind];
}
