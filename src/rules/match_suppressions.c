#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "rules/function_names.h"
#include "rules/suppressions.h"
#include "rules/system_sources.h"

/* A name with brackets or backslashes in it is no pattern for itself, but must still match. */
static bool fits(const char *pattern, const char *text)
{
    if (!pattern || !text)
        return !pattern || strcmp(pattern, "*") == 0;
    /* Most patterns differ before their first special character, and fnmatch is slow to start. */
    bool is_special = false;
    size_t same = 0;
    for (;; same++) {
        is_special |= pattern[same] == '*' || pattern[same] == '?' || pattern[same] == '[' || pattern[same] == '\\';
        if (!pattern[same] || pattern[same] != text[same])
            break;
    }
    return pattern[same] == text[same] || (is_special && fnmatch(pattern, text, 0) == 0);
}

static gs_spellings spell(const char *name)
{
    char *function = name ? gs_demangle(name) : NULL;
    if (!function)
        return (gs_spellings){0};
    gs_identifier plain = gs_function_identifier(function);
    gs_identifier qualified = gs_qualified_identifier(function);
    return (gs_spellings){{function, strndup(plain.start, plain.length), strndup(qualified.start, qualified.length)}};
}

static void release_spellings(gs_spellings *spellings)
{
    for (size_t i = 0; i < sizeof spellings->names / sizeof *spellings->names; i++)
        free(spellings->names[i]);
}

static bool fits_function(const char *pattern, const gs_spellings *spellings)
{
    for (size_t i = 0; i < sizeof spellings->names / sizeof *spellings->names; i++)
        if (spellings->names[i] && fits(pattern, spellings->names[i]))
            return true;
    return false;
}

static bool fits_kernel(const char *pattern, gs_suspect *error)
{
    if (pattern && !error->kernel_spellings.names[0])
        error->kernel_spellings = spell(error->kernel);
    return !pattern || fits_function(pattern, &error->kernel_spellings);
}

static bool fits_path(const char *pattern, const char *path)
{
    if (pattern && strncmp(pattern, "./", 2) == 0)
        pattern += 2;
    while (!fits(pattern, path)) {
        path = path ? strchr(path, '/') : NULL;
        if (!path)
            return false;
        path++;
    }
    return true;
}

static bool fits_number(const char *wanted, uint32_t number)
{
    return !wanted || strtoul(wanted, NULL, 10) == number;
}

static bool fits_offset(const char *wanted, const gs_suspect *error)
{
    unsigned long offset = wanted ? strtoul(wanted, NULL, 16) : 0;
    return !wanted || (error->has_code_offset && (offset == error->code_offset || offset == error->first_code_offset));
}

/* The place that the report names, or one in a library's header that it calls. */
static bool fits_place(char *const *wanted, const gs_suspect *error)
{
    for (size_t i = 0; i < error->depth && i <= error->user_frame; i++)
        if (fits_number(wanted[GS_BY_LINE], error->stack[i].line) &&
            fits_path(wanted[GS_BY_FILE], error->stack[i].file))
            return true;
    return fits_number(wanted[GS_BY_LINE], 0) && fits(wanted[GS_BY_FILE], NULL);
}

static bool fits_caller(const char *pattern, const gs_suspect *error)
{
    bool is_match = !pattern;
    for (size_t i = 0; !is_match && i < error->depth; i++) {
        gs_spellings spellings = spell(error->stack[i].function);
        is_match = fits_function(pattern, &spellings);
        release_spellings(&spellings);
    }
    return is_match;
}

bool gs_suppression_matches(const gs_suppression *suppression, gs_suspect *error)
{
    char *const *wanted = suppression->wanted;
    return fits_kernel(wanted[GS_BY_KERNEL], error) && fits(wanted[GS_BY_KIND], error->kind) &&
           fits(wanted[GS_BY_ACCESS], error->access) && fits_number(wanted[GS_BY_PTX_LINE], error->ptx_line) &&
           fits_offset(wanted[GS_BY_CODE_OFFSET], error) && fits(wanted[GS_BY_CALL], error->call) &&
           fits(wanted[GS_BY_OPERAND], error->operand) && fits_place(wanted, error) &&
           fits_caller(wanted[GS_BY_FUNCTION], error);
}

void gs_suspect_release(gs_suspect *error)
{
    release_spellings(&error->kernel_spellings);
}

static bool allows_access_errors(const char *kind)
{
    for (gs_error_kind other = 0; kind && other < GS_ERROR_KIND_COUNT; other++)
        if (strcmp(kind, gs_kind_name(other)) == 0)
            return gs_is_access_kind(other);
    return true;
}

static size_t user_frame_of(const gs_source_frame *stack, size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        if (!gs_is_system_source(stack[i].file))
            return i;
    return 0;
}

static bool cover(const gs_suppressions *list, gs_access access, gs_suspect error)
{
    if (!list || !list->count)
        return false;
    error.access = gs_access_name(access);
    error.user_frame = user_frame_of(error.stack, error.depth);
    bool is_covered = false;
    for (size_t i = 0; !is_covered && i < list->count; i++) {
        error.kind = list->items[i].wanted[GS_BY_KIND];
        is_covered = gs_suppression_matches(&list->items[i], &error) && allows_access_errors(error.kind);
    }
    gs_suspect_release(&error);
    return is_covered;
}

bool gs_suppressions_cover_access(const gs_suppressions *list, const char *kernel, gs_access access,
                                  const gs_source_frame *stack, size_t depth, uint32_t ptx_line)
{
    return cover(list, access, (gs_suspect){.kernel = kernel, .stack = stack, .depth = depth, .ptx_line = ptx_line});
}

bool gs_suppressions_cover_instruction(const gs_suppressions *list, const char *kernel, gs_access access,
                                       gs_device_stack stack, uint32_t code_offset, uint32_t first_code_offset)
{
    return cover(list, access,
                 (gs_suspect){.kernel = kernel,
                              .stack = stack.frames,
                              .depth = stack.depth,
                              .has_code_offset = true,
                              .code_offset = code_offset,
                              .first_code_offset = first_code_offset});
}
