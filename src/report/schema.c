#include "report/schema.h"

#include <string.h>

#include "report/fields.h"
#include "report/summary.h"

typedef enum { STRING, INTEGER, COUNT, FLAG, OBJECT } value_type;

/* A list of fields ends with one that has no key. */
typedef struct field {
    const char *key;
    value_type type;
    bool is_array, is_required;
    const struct field *members;
} field;

static const field frame_fields[] = {
    {.key = "function", .type = STRING}, {.key = "file", .type = STRING},
    {.key = "line", .type = COUNT},      {.key = "column", .type = COUNT},
    {.key = "source", .type = STRING},   {.key = "module", .type = STRING},
    {.key = "address", .type = STRING},  {.key = "system", .type = FLAG},
    {.key = "autograd", .type = STRING}, {0},
};

static const field object_fields[] = {
    {.key = "size", .type = COUNT},
    {.key = "address", .type = STRING},
    {.key = "offset", .type = INTEGER}, /* only of the object that was hit */
    {.key = "name", .type = STRING},
    {.key = "argument", .type = COUNT},
    {.key = "argument_name", .type = STRING},
    {.key = "pool", .type = STRING},
    {.key = "allocated", .type = OBJECT, .is_array = true, .members = frame_fields},
    {.key = "freed", .type = OBJECT, .is_array = true, .members = frame_fields},
    {0},
};

static const field reuse_fields[] = {
    {.key = "size", .type = COUNT},
    {.key = "address", .type = STRING},
    {.key = "stream", .type = STRING},
    {.key = "allocated", .type = OBJECT, .is_array = true, .members = frame_fields},
    {.key = "used", .type = OBJECT, .is_array = true, .members = frame_fields},
    {0},
};

static const field suspect_fields[] = {
    {.key = "kernel", .type = STRING, .is_required = true},
    {.key = "stack", .type = OBJECT, .is_array = true, .members = frame_fields},
    {0},
};

static const field assertion_fields[] = {
    {.key = "expression", .type = STRING},
    {.key = "function", .type = STRING},
    {.key = "file", .type = STRING},
    {.key = "line", .type = COUNT},
    {0},
};

static const field error_fields[] = {
    {.key = "kind", .type = STRING, .is_required = true},
    {.key = "space", .type = STRING},
    {.key = "access", .type = STRING},
    {.key = "size", .type = COUNT},
    {.key = "offset", .type = INTEGER},
    {.key = "address", .type = STRING},
    {.key = "count", .type = COUNT},
    {.key = "leaked_bytes", .type = COUNT},
    {.key = "kernel", .type = STRING},
    {.key = "call", .type = STRING},
    {.key = "operand", .type = STRING},
    {.key = "arithmetic", .type = STRING},
    {.key = "file", .type = STRING},
    {.key = "line", .type = COUNT},
    {.key = "ptx_line", .type = COUNT},
    {.key = "code_offset", .type = COUNT},
    {.key = "first_code_offset", .type = COUNT},
    {.key = "api", .type = STRING},
    {.key = "red_zone", .type = FLAG},
    {.key = "note", .type = STRING},
    {.key = "trap", .type = FLAG},
    {.key = "assertion", .type = OBJECT, .members = assertion_fields},
    {.key = "rank", .type = COUNT},
    {.key = "ranks", .type = COUNT, .is_array = true},
    {.key = "block", .type = COUNT, .is_array = true},
    {.key = "thread", .type = COUNT, .is_array = true},
    {.key = "object", .type = OBJECT, .members = object_fields},
    {.key = "hit", .type = OBJECT, .members = object_fields},
    {.key = "stream", .type = STRING},
    {.key = "reuse", .type = OBJECT, .members = reuse_fields},
    {.key = "suspects", .type = OBJECT, .is_array = true, .members = suspect_fields},
    {.key = "device_stack", .type = OBJECT, .is_array = true, .members = frame_fields},
    {.key = "captured", .type = OBJECT, .is_array = true, .members = frame_fields},
    {.key = "stack", .type = OBJECT, .is_array = true, .members = frame_fields},
    {0},
};

static const field launch_fields[] = {
    {.key = "proved", .type = COUNT},
    {.key = "checked", .type = COUNT},
    {.key = "guarded", .type = COUNT},
    {.key = "unchecked", .type = COUNT},
    {0},
};

static const field gap_fields[] = {
    {.key = "way", .type = STRING, .is_required = true},
    {.key = "reason", .type = STRING, .is_required = true},
    {.key = "advice", .type = STRING},
    {.key = "kernels", .type = STRING, .is_array = true},
    {.key = "omitted_kernels", .type = COUNT},
    {0},
};

static const field site_fields[] = {
    {.key = "proved", .type = COUNT},
    {.key = "checked", .type = COUNT},
    {0},
};

static const field doubt_fields[] = {
    {.key = "reason", .type = STRING, .is_required = true},
    {.key = "file", .type = STRING},
    {.key = "line", .type = COUNT},
    {.key = "ptx_line", .type = COUNT},
    {.key = "sites", .type = COUNT},
    {0},
};

static const field kernel_fields[] = {
    {.key = "kernel", .type = STRING, .is_required = true},
    {.key = "launches", .type = OBJECT, .is_required = true, .members = launch_fields},
    {.key = "proved_in_part", .type = COUNT},
    {.key = "from_machine_code", .type = COUNT},
    {.key = "sites", .type = OBJECT, .members = site_fields},
    {.key = "not_proved", .type = OBJECT, .is_array = true, .members = doubt_fields},
    {0},
};

static const field suppression_fields[] = {
    {.key = "file", .type = STRING, .is_required = true},
    {.key = "line", .type = COUNT},
    {.key = "count", .type = COUNT},
    {.key = "matched", .type = FLAG},
    {0},
};

static const field unchecked_call_fields[] = {
    {.key = "call", .type = STRING, .is_required = true},
    {.key = "reason", .type = STRING, .is_required = true},
    {0},
};

static const field library_call_fields[] = {
    {.key = "checked", .type = COUNT},
    {.key = "unchecked", .type = OBJECT, .is_array = true, .members = unchecked_call_fields},
    {0},
};

static const field summary_fields[] = {
    {.key = "version", .type = COUNT, .is_required = true},
    {.key = "errors", .type = COUNT, .is_required = true},
    {.key = "launches", .type = OBJECT, .is_required = true, .members = launch_fields},
    {.key = "library_calls", .type = OBJECT, .members = library_call_fields},
    {.key = "gpu_used", .type = FLAG},
    {.key = "gaps", .type = OBJECT, .is_array = true, .members = gap_fields},
    {.key = "kernels", .type = OBJECT, .is_array = true, .members = kernel_fields},
    {.key = "lost_events", .type = COUNT},
    {.key = "omitted_errors", .type = COUNT},
    {.key = "omitted_gaps", .type = COUNT},
    {.key = "incomplete", .type = STRING, .is_array = true},
    {.key = "unmet", .type = STRING, .is_array = true},
    {.key = "suppressed", .type = COUNT},
    {.key = "suppressions", .type = OBJECT, .is_array = true, .members = suppression_fields},
    {.key = "rank", .type = COUNT},
    {.key = "ranks", .type = COUNT, .is_array = true},
    {.key = "job_size", .type = COUNT},
    {0},
};

static bool check_fields(const json_t *record, const field *fields, gs_problem *problem);

static bool check_value(const json_t *value, const field *rule, gs_problem *problem)
{
    switch (rule->type) {
    case STRING:
        return json_is_string(value) || gs_fail(problem, "\"%s\" must hold a string", rule->key);
    case INTEGER:
        return json_is_integer(value) || gs_fail(problem, "\"%s\" must hold a whole number", rule->key);
    case COUNT:
        return (json_is_integer(value) && json_integer_value(value) >= 0) ||
               gs_fail(problem, "\"%s\" must hold a whole number, 0 or more", rule->key);
    case FLAG:
        return json_is_boolean(value) || gs_fail(problem, "\"%s\" must hold true or false", rule->key);
    case OBJECT:
        break;
    }
    return json_is_object(value) ? check_fields(value, rule->members, problem)
                                 : gs_fail(problem, "\"%s\" must hold an object", rule->key);
}

static bool check_field(const json_t *record, const field *rule, gs_problem *problem)
{
    if (!gs_has_field(record, rule->key))
        return !rule->is_required || gs_fail(problem, "\"%s\" is missing", rule->key);
    const json_t *value = json_object_get(record, rule->key);
    if (!rule->is_array)
        return check_value(value, rule, problem);
    if (!json_is_array(value))
        return gs_fail(problem, "\"%s\" must hold an array", rule->key);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!check_value(json_array_get(value, i), rule, problem))
            return false;
    return true;
}

static bool check_fields(const json_t *record, const field *fields, gs_problem *problem)
{
    for (const field *rule = fields; rule->key; rule++)
        if (!check_field(record, rule, problem))
            return false;
    return true;
}

bool gs_check_error_record(const json_t *record, gs_problem *problem)
{
    return check_fields(record, error_fields, problem);
}

bool gs_check_summary_record(const json_t *record, gs_problem *problem)
{
    long long version = gs_field_number(record, "version");
    if (version > GS_REPORT_VERSION)
        return gs_fail(problem, "the report has version %lld, which needs a newer gpusan", version);
    return check_fields(record, summary_fields, problem);
}

bool gs_is_error_field(const char *key)
{
    for (const field *rule = error_fields; rule->key; rule++)
        if (strcmp(rule->key, key) == 0)
            return true;
    return false;
}
