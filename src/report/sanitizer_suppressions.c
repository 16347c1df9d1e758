#include "report/sanitizer_suppressions.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "report/fields.h"
#include "report/record.h"
#include "report/sanitizer_lines.h"
#include "report/system_code.h"
#include "report/xml.h"
#include "rules/expressions.h"
#include "rules/function_names.h"

/* A record's <kind> decides its class. For a kind that is not listed, the start of its <text> does. */
static const struct {
    const char *kind, *text;
} classes[GS_SANITIZER_CLASS_COUNT] = {
    [GS_SANITIZER_ACCESS] = {"Precise", "Invalid __"},
    [GS_SANITIZER_LEAK] = {"Leak", "Leaked "},
    [GS_SANITIZER_FREE] = {NULL, "Malloc/Free "},
    [GS_SANITIZER_API] = {"Api", "Program hit "},
    [GS_SANITIZER_ASSERT] = {NULL, "Warp assert"},
    [GS_SANITIZER_TRAP] = {NULL, "Trace/breakpoint trap"},
    [GS_SANITIZER_HOST_ACCESS] = {NULL, "Host API memory access error"},
};

/* gpusan sees the driver's result, and the runtime gives it the same number under these names. */
static const struct {
    long code;
    const char *name, *message;
} runtime_errors[] = {
    {1, "cudaErrorInvalidValue", "invalid argument"},
    {2, "cudaErrorMemoryAllocation", "out of memory"},
    {400, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
    {701, "cudaErrorLaunchOutOfResources", "too many resources requested for launch"},
};

/* Parts of the names of frames that gpusan trims from its stacks, or replaces with Python's own. */
static const char *const trimmed_modules[] = {"libcuda.",   "libcuda\\.",   "libcudart", "libc.so",   "libc\\.so",
                                              "libpthread", "libsanitizer", "libpython", "bin/python"};
static const char *const trimmed_functions[] = {"libcudart_static", "__device_stub", "cudaLaunchKernel",
                                                "__cuda",           "__libc_start",  "start_thread"};

static bool starts(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

static gs_sanitizer_class class_of(const json_t *wanted)
{
    const char *kind = gs_xml_text(wanted, "kind");
    const char *text = gs_xml_text(gs_xml_child(wanted, "what"), "text");
    gs_sanitizer_class found = 0;
    while (found < GS_SANITIZER_CLASS_COUNT && !(classes[found].kind && strcasecmp(kind, classes[found].kind) == 0) &&
           !starts(text, classes[found].text))
        found++;
    return found;
}

static bool check_numbers(const json_t *element, gs_problem *problem)
{
    static const char *const names[] = {"size", "accessSize", "result", "line"};
    for (size_t i = 0; i < GS_COUNT_OF(names); i++) {
        const char *text = gs_xml_text(element, names[i]);
        if (text && text[strspn(text, "0123456789")])
            return gs_fail(problem, "line %lld: <%s> takes a number, not '%.60s'",
                           gs_field_number(gs_xml_child(element, names[i]), "line"), names[i], text);
    }
    return true;
}

bool gs_sanitizer_suppressions_add(gs_suppressions *list, const char *source, const json_t *root, size_t *skipped,
                                   gs_problem *problem)
{
    if (strcmp(gs_field_string(root, "name"), "ComputeSanitizerOutput") != 0)
        return gs_fail(problem, "line %lld: XML suppressions must be inside <ComputeSanitizerOutput>",
                       gs_field_number(root, "line"));
    const json_t *children = json_object_get(root, "children");
    for (size_t i = 0; i < json_array_size(children); i++) {
        const json_t *wanted = json_array_get(children, i);
        size_t line = (size_t)gs_field_number(wanted, "line");
        if (strcmp(gs_field_string(wanted, "name"), "record") != 0)
            continue;
        if (!gs_xml_text(wanted, "kind"))
            return gs_fail(problem, "line %zu: a <record> needs a <kind>", line);
        gs_problem cause;
        if (class_of(wanted) == GS_SANITIZER_CLASS_COUNT)
            ++*skipped;
        else if (!check_numbers(gs_xml_child(wanted, "what"), problem) ||
                 !check_numbers(gs_xml_child(wanted, "where"), problem))
            return false;
        else if (!gs_suppressions_add(list, (gs_suppression){.source = source, .line = line, .xml = wanted}, &cause))
            return gs_fail(problem, "line %zu: %s", line, cause.message);
    }
    return true;
}

/* A generated record has names such as "fill(int*)", which are no expressions for themselves. */
static bool fits(const char *pattern, const char *text)
{
    if (!pattern || strcmp(pattern, text ? text : "") == 0)
        return true;
    gs_text whole = {0};
    gs_text_printf(&whole, "^(%s)$", pattern);
    regex_t compiled;
    bool is_valid = !whole.failed && gs_expression_compile(&compiled, whole.bytes, &(gs_problem){0});
    bool is_match = is_valid && gs_expression_occurs(&compiled, text ? text : "");
    if (is_valid)
        regfree(&compiled);
    gs_text_release(&whole);
    return is_match;
}

static bool fits_part(const char *pattern, gs_identifier part)
{
    char *text = strndup(part.start, part.length);
    bool is_match = text && fits(pattern, text);
    free(text);
    return is_match;
}

/* Demanglers differ in their spaces, and debug information may lack the parameters. */
static bool is_same_function(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return *a == *b || (*a == '(' && !*b && !strchr(a, '|'));
    }
}

static bool fits_function(const char *pattern, const char *function)
{
    return fits(pattern, function) ||
           (function && (is_same_function(pattern, function) || fits_part(pattern, gs_function_identifier(function)) ||
                         fits_part(pattern, gs_qualified_identifier(function))));
}

/* A file is often made in another folder than the one that it is used in. */
static bool fits_path(const char *pattern, const char *path)
{
    return !pattern || fits(pattern, path) ||
           (path && (fits(pattern, basename(path)) || strcmp(basename(pattern), basename(path)) == 0));
}

static bool fits_number(const char *wanted, long long number)
{
    return !wanted || strtoll(wanted, NULL, 10) == number;
}

static bool mentions(const char *text, const char *const *parts, size_t count)
{
    for (size_t i = 0; text && i < count; i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

/* The frames of the driver, the runtime, the launch stub and the C library, which no record here has. */
static bool is_trimmed(const json_t *wanted, const json_t *record)
{
    const char *function = gs_xml_text(wanted, "func");
    if (mentions(gs_xml_text(wanted, "module"), trimmed_modules, GS_COUNT_OF(trimmed_modules)) &&
        !starts(function, "cuda"))
        return true;
    const char *own = gs_field_string(record, gs_has_field(record, "kernel") ? "kernel" : "call");
    bool is_allocation = gs_sanitizer_class_of(record) == GS_SANITIZER_LEAK && starts(function, "cuda");
    return function && (mentions(function, trimmed_functions, GS_COUNT_OF(trimmed_functions)) ||
                        strcmp(function, "_start") == 0 || is_allocation || (own && fits_function(function, own)));
}

static bool fits_frame(const json_t *wanted, const json_t *frame)
{
    return fits_function(gs_xml_text(wanted, "func"), gs_field_string(frame, "function")) &&
           fits_path(gs_xml_text(wanted, "path"), gs_field_string(frame, "file"));
}

static bool has_module(const json_t *stack, const char *pattern)
{
    for (size_t i = 0; pattern && i < json_array_size(stack); i++)
        if (fits_path(pattern, gs_field_string(json_array_get(stack, i), "module")))
            return true;
    return !pattern;
}

/* The two tools inline and trim differently, so frames must come in order, but need not be adjacent. */
static bool fits_stack(const json_t *wanted_stack, const json_t *record, bool is_host)
{
    const json_t *frames = json_object_get(wanted_stack, "children");
    const json_t *stack = json_object_get(record, is_host ? "stack" : "device_stack");
    size_t depth = 0;
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *wanted = json_array_get(frames, i);
        const char *module = is_host ? gs_xml_text(wanted, "module") : NULL;
        const char *function = gs_xml_text(wanted, "func");
        if (strcmp(gs_field_string(wanted, "name"), "frame") != 0)
            continue;
        if (is_host && is_trimmed(wanted, record)) {
            if (!mentions(module, trimmed_modules, GS_COUNT_OF(trimmed_modules)) && !has_module(stack, module))
                return false;
            continue;
        }
        while (depth < json_array_size(stack) &&
               !(fits_frame(wanted, json_array_get(stack, depth)) &&
                 fits_path(module, gs_field_string(json_array_get(stack, depth), "module"))))
            depth++;
        bool is_kernel = !is_host && function && fits_function(function, gs_field_string(record, "kernel"));
        if (depth == json_array_size(stack) && !(is_kernel && !json_array_size(stack)))
            return false;
    }
    return true;
}

/* The place that the report names, or one in a library's header that it calls. */
static bool fits_place(const json_t *where, const json_t *record)
{
    const json_t *stack = json_object_get(record, "device_stack");
    for (size_t i = 0; i < json_array_size(stack) && i <= gs_user_frame_index(stack); i++)
        if (fits_frame(where, json_array_get(stack, i)) &&
            fits_number(gs_xml_text(where, "line"), gs_field_number(json_array_get(stack, i), "line")))
            return true;
    return fits_function(gs_xml_text(where, "func"), gs_field_string(record, "kernel")) &&
           fits_path(gs_xml_text(where, "path"), gs_field_string(record, "file")) &&
           fits_number(gs_xml_text(where, "line"), gs_field_number(record, "line"));
}

/* The note of a failed call is "the driver returned NAME (NUMBER)". Its <text> only repeats the other fields, and is
 * left as it was when those are edited. */
static bool fits_failure(const json_t *what, const json_t *record)
{
    const char *note = gs_has_field(record, "note") ? gs_field_string(record, "note") : "";
    const char *call = gs_has_field(record, "call") ? gs_field_string(record, "call") : "";
    const char *number = strrchr(note, '(');
    long code = number ? strtol(number + 1, NULL, 10) : -1;
    const char *start = strstr(note, "CUDA_ERROR");
    gs_identifier drivers_name = {start ? start : "", start ? strcspn(start, " ") : 0};
    const char *name = "";
    const char *message = "";
    for (size_t i = 0; i < GS_COUNT_OF(runtime_errors); i++) {
        if (runtime_errors[i].code == code) {
            name = runtime_errors[i].name;
            message = runtime_errors[i].message;
        }
    }
    const char *api = gs_xml_text(what, "api");
    const char *error = gs_xml_text(what, "error");
    if (!fits(api, call) || !fits_number(gs_xml_text(what, "result"), code))
        return false;
    if (gs_xml_text(what, "result"))
        return true;
    gs_text text = {0};
    gs_text_printf(&text, "Program hit %s (error %ld) due to %s on CUDA API call to %s.", name, code, message, call);
    bool is_match = (fits(error, name) || fits_part(error, drivers_name)) &&
                    fits(gs_xml_text(what, "message"), message) && (api || fits(gs_xml_text(what, "text"), text.bytes));
    gs_text_release(&text);
    return is_match;
}

/* compute-sanitizer reports leaked objects one by one, so the first here stands for its group. */
static long long size_of(const json_t *record)
{
    bool is_leak = gs_sanitizer_class_of(record) == GS_SANITIZER_LEAK;
    return gs_field_number(is_leak ? json_object_get(record, "object") : record, "size");
}

/* compute-sanitizer's text goes on where gpusan's ends, with an address or a cause. */
static bool fits_text(const char *pattern, const json_t *record)
{
    gs_page page = {0};
    if (gs_sanitizer_class_of(record) == GS_SANITIZER_LEAK)
        gs_page_printf(&page, "Leaked %lld bytes", size_of(record));
    else
        gs_page_sanitizer_text(&page, record);
    gs_text open_ended = {0};
    gs_text_printf(&open_ended, "(%s).*", pattern ? pattern : "");
    const char *text = page.text.bytes;
    bool is_match = !pattern || (text && !open_ended.failed && (starts(pattern, text) || fits(open_ended.bytes, text)));
    gs_text_release(&page.text);
    gs_text_release(&open_ended);
    return is_match;
}

static bool fits_cause(const json_t *what, const json_t *record)
{
    bool is_misaligned = strcmp(gs_field_string(record, "kind"), gs_kind_name(GS_MISALIGNED)) == 0;
    const json_t *fields = json_object_get(what, "children");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const char *text = gs_field_string(json_array_get(fields, i), "text");
        if (text && strcasestr(text, is_misaligned ? "out of bounds" : "misaligned"))
            return false;
    }
    return true;
}

static bool fits_word(const char *pattern, const char *word)
{
    return fits(pattern, word) || (word && strcasestr(pattern, word));
}

/* Its texts for one mistake differ between the host and the device. */
static bool fits_free(const json_t *what, const json_t *record)
{
    const char *text = gs_xml_text(what, "error") ? gs_xml_text(what, "error") : gs_xml_text(what, "text");
    if (text && strcasestr(text, "double free"))
        return strcmp(gs_field_string(record, "kind"), gs_kind_name(GS_DOUBLE_FREE)) == 0;
    if (text && strcasestr(text, "invalid"))
        return strcmp(gs_field_string(record, "kind"), gs_kind_name(GS_INVALID_FREE)) == 0;
    return fits_text(gs_xml_text(what, "text"), record);
}

static bool fits_error(const json_t *what, const json_t *record)
{
    long long size = size_of(record);
    return fits_number(gs_xml_text(what, "size"), size) && fits_number(gs_xml_text(what, "accessSize"), size) &&
           fits_word(gs_xml_text(what, "space"), gs_sanitizer_space(record)) &&
           fits_word(gs_xml_text(what, "direction"), gs_field_string(record, "access")) && fits_cause(what, record) &&
           fits_text(gs_xml_text(what, "text"), record);
}

bool gs_sanitizer_suppression_matches(const json_t *wanted, const json_t *record)
{
    gs_sanitizer_class class = gs_sanitizer_class_of(record);
    const json_t *what = gs_xml_child(wanted, "what");
    return class_of(wanted) == class &&
           (class == GS_SANITIZER_API    ? fits_failure
            : class == GS_SANITIZER_FREE ? fits_free
                                         : fits_error)(what, record) &&
           fits_place(gs_xml_child(wanted, "where"), record) &&
           fits_stack(gs_xml_child(wanted, "deviceStack"), record, false) &&
           fits_stack(gs_xml_child(wanted, "hostStack"), record, true);
}
