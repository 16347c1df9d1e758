#include "report/reader.h"

#include <ctype.h>
#include <string.h>

#include "report/allocation.h"
#include "report/fields.h"
#include "report/schema.h"
#include "report/summary.h"

enum { MAX_BAD_LINES = 10 };

typedef struct {
    gs_findings *findings;
    const char *next, *end;
    size_t line;
    long long errors_since_summary;
    bool has_summary, lacks_records;
} reader;

static bool at_line_end(const reader *in)
{
    return *in->next == '\n' || (*in->next == '\r' && (in->next + 1 == in->end || in->next[1] != '\n'));
}

static void advance(reader *in, size_t length)
{
    for (; length; length--, in->next++)
        in->line += at_line_end(in);
}

static bool is_at(const reader *in, const char *bytes)
{
    return (size_t)(in->end - in->next) >= strlen(bytes) && memcmp(in->next, bytes, strlen(bytes)) == 0;
}

/* Returns false at the end. Files that were joined with cat may each bring a byte-order mark. */
static bool find_value(reader *in)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    while (in->next < in->end) {
        if (is_at(in, byte_order_mark))
            advance(in, strlen(byte_order_mark));
        else if (isspace((unsigned char)*in->next))
            advance(in, 1);
        else
            return true;
    }
    return false;
}

static void skip_line(reader *in)
{
    while (in->next < in->end && !at_line_end(in))
        in->next++;
}

static bool add_summary(reader *in, json_t *summary, gs_problem *problem)
{
    if (!gs_check_summary_record(summary, problem))
        return false;
    gs_summary_merge(in->findings->summary, summary);
    long long stated = gs_field_number(summary, "errors");
    long long found = in->errors_since_summary;
    in->errors_since_summary = 0;
    in->has_summary = true;
    /* Extra errors come from a report without a summary that was joined to this one. */
    in->lacks_records |= found > stated;
    return found >= stated ||
           gs_fail(problem, "the summary has \"errors\":%lld, but %lld error records were read", stated, found);
}

static bool add_record(reader *in, json_t *record, gs_problem *problem)
{
    const char *type = gs_field_string(record, "type");
    if (!type)
        return gs_fail(problem, "this is not a gpusan record: it has no \"type\"");
    if (strcmp(type, "summary") == 0)
        return add_summary(in, record, problem);
    if (strcmp(type, "error") != 0) {
        json_array_append(in->findings->foreign_records, record);
        return true;
    }
    if (!gs_check_error_record(record, problem))
        return false;
    gs_findings_add_error(in->findings, record);
    in->errors_since_summary++;
    return true;
}

static bool add_value(reader *in, json_t *value, gs_problem *problem)
{
    if (!json_is_array(value))
        return add_record(in, value, problem);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!add_record(in, json_array_get(value, i), problem))
            return false;
    return true;
}

static bool read_value(reader *in, gs_problem *problem)
{
    json_error_t error;
    size_t left = (size_t)(in->end - in->next);
    json_t *value = json_loadb(in->next, left, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
    if (value) {
        advance(in, (size_t)error.position);
        bool added = add_value(in, value, problem);
        json_decref(value);
        return added;
    }
    /* A writer that was killed leaves the start of a record, with no line end. */
    bool starts_record = *in->next == '{';
    skip_line(in);
    if (starts_record && in->next == in->end && (size_t)error.position >= left) {
        in->lacks_records = true;
        return true;
    }
    return gs_fail(problem, "this is not JSON: %s", error.text);
}

bool gs_read_report(gs_findings *findings, const char *file, const char *bytes, size_t length, gs_bad_line *complain)
{
    reader in = {.findings = findings, .next = bytes, .end = bytes + length, .line = 1};
    size_t bad_lines = 0;
    if (is_at(&in, "\xff\xfe") || is_at(&in, "\xfe\xff")) {
        complain(file, 1, "the file is in UTF-16; save it as UTF-8");
        bad_lines++;
        in.next = in.end;
    }
    while (find_value(&in)) {
        size_t line = in.line;
        gs_problem problem;
        bool is_read = read_value(&in, &problem);
        if (gs_json_has_run_out_of_memory())
            return false;
        if (is_read)
            continue;
        if (++bad_lines > MAX_BAD_LINES) {
            complain(file, line, "too many bad lines; the rest of the file is skipped");
            break;
        }
        complain(file, line, problem.message);
    }
    if (bad_lines || !in.has_summary || in.errors_since_summary || in.lacks_records)
        gs_summary_add_incomplete(findings->summary, file);
    return !bad_lines;
}
