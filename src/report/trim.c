#include "report/trim.h"

#include <ctype.h>
#include <string.h>

#include "report/demangle.h"
#include "report/fields.h"
#include "report/system_code.h"

static bool starts(gs_identifier name, const char *prefix)
{
    return name.length >= strlen(prefix) && strncmp(name.start, prefix, strlen(prefix)) == 0;
}

static bool same_identifier(gs_identifier a, gs_identifier b)
{
    return a.length && a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

static const char *function_of(const json_t *frame)
{
    const char *function = gs_field_string(frame, "function");
    return function ? function : "";
}

static bool is_in_module(const json_t *frame, const char *prefix)
{
    return gs_file_name_starts(gs_field_string(frame, "module"), prefix);
}

static bool is_in_c_library(const json_t *frame)
{
    return is_in_module(frame, "libc.so") || is_in_module(frame, "libpthread.so");
}

/* Users have helpers with names like cudaCheck, so the name alone does not decide. */
static bool is_runtime_call(const json_t *frame, gs_identifier callee)
{
    const char *function = function_of(frame);
    gs_identifier name = gs_function_identifier(function);
    if (!starts(name, "cuda") || !isupper((unsigned char)name.start[strlen("cuda")]))
        return false;
    if (gs_has_field(frame, "file"))
        return gs_field_flag(frame, "system");
    bool is_c_function = name.length == strlen(function);
    bool is_header_template =
        strncmp(function, "cudaError cuda", strlen("cudaError cuda")) == 0 && strchr(function, '<');
    return is_c_function || is_header_template || same_identifier(name, callee);
}

static bool is_plumbing(const json_t *frame)
{
    const char *function = function_of(frame);
    gs_identifier name = gs_function_identifier(function);
    return is_in_module(frame, "libgpusan.so") || is_in_module(frame, "libcuda.so") ||
           is_in_module(frame, "libcudart") || is_in_module(frame, "libOpenCL") || starts(name, "libcudart_static_") ||
           starts(name, "__cuda") || starts(name, "__device_stub_") || starts(name, "__wrapper__device_stub_") ||
           strncmp(function, "cudart::", strlen("cudart::")) == 0;
}

/* Debug information gives some functions without their parameters. When parameters are known, comparing them
 * distinguishes a user's overload. */
static bool is_kernel_stub(const json_t *frame, const char *kernel)
{
    const char *function = function_of(frame);
    if (strchr(function, '(') && strchr(kernel, '('))
        return strcmp(function, kernel) == 0;
    return same_identifier(gs_function_identifier(function), gs_function_identifier(kernel));
}

static json_t *trim_inner_frames(json_t *stack, const char *kernel)
{
    gs_identifier call = {0};
    size_t first_kept = 0;
    for (size_t i = 0; i < json_array_size(stack); i++) {
        const json_t *frame = json_array_get(stack, i);
        if (is_runtime_call(frame, call)) {
            call = gs_function_identifier(function_of(frame));
            first_kept = i + 1;
        } else if (is_plumbing(frame)) {
            first_kept = i + 1;
        } else if (gs_has_field(frame, "function") && !is_in_c_library(frame)) {
            /* A nameless frame is skipped here, and is removed only if more of the runtime follows it. */
            break;
        }
    }
    if (kernel && is_kernel_stub(json_array_get(stack, first_kept), kernel))
        first_kept++;
    /* Drops the suffix of the runtime's per-thread-stream variants, which the user never wrote. */
    const char *variant = call.length ? memmem(call.start, call.length, "_pt", strlen("_pt")) : NULL;
    if (variant)
        call.length = (size_t)(variant - call.start);
    json_t *name = call.length ? json_stringn(call.start, call.length) : NULL;
    while (first_kept--)
        json_array_remove(stack, 0);
    return name;
}

/* Python's frames come after the native ones, and are all kept. */
static void trim_outer_frames(json_t *stack)
{
    size_t native = json_array_size(stack);
    while (native && !gs_has_field(json_array_get(stack, native - 1), "module"))
        native--;
    size_t kept = 0;
    while (kept < native) {
        const char *function = function_of(json_array_get(stack, kept));
        if (starts(gs_function_identifier(function), "__libc_start_") || strcmp(function, "_start") == 0 ||
            strcmp(function, "start_thread") == 0)
            break;
        kept++;
        if (strcmp(function, "main") == 0)
            break;
    }
    while (kept && is_in_c_library(json_array_get(stack, kept - 1)))
        kept--;
    while (native > kept)
        json_array_remove(stack, --native);
}

json_t *gs_trim_stack(json_t *stack, const char *kernel)
{
    trim_outer_frames(stack);
    return trim_inner_frames(stack, kernel);
}
