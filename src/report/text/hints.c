#include "report/text/hints.h"

#include "report/fields.h"
#include "report/record.h"
#include "report/system_code.h"
#include "rules/toolchains.h"

/* That of the innermost frame which has one, or NULL. */
static const gs_toolchain *toolchain_of_stack(const json_t *stack)
{
    const gs_toolchain *found = NULL;
    for (size_t i = 0; i < json_array_size(stack) && !found; i++) {
        const json_t *frame = json_array_get(stack, i);
        found = gs_toolchain_of(gs_field_string(frame, gs_has_field(frame, "module") ? "module" : "file"));
    }
    return found;
}

/* Python's frames always have lines, and are where its users look. */
static bool lacks_lines(const json_t *stack)
{
    const json_t *outermost = json_array_get(stack, json_array_size(stack) - 1);
    const json_t *frame = json_array_get(stack, gs_user_frame_index(stack));
    return gs_has_field(outermost, "module") && !gs_has_field(frame, "line") && !gs_field_flag(frame, "system");
}

static bool start_hint(gs_page *page, bool *is_given)
{
    if (*is_given)
        return false;
    gs_page_printf(page, "  hint: ");
    return *is_given = true;
}

static void put_kernel_hint(gs_page *page, const json_t *record)
{
    const gs_toolchain *toolchain = toolchain_of_stack(json_object_get(record, "stack"));
    bool could_have_line =
        !gs_has_field(record, "line") && (gs_has_field(record, "ptx_line") || gs_has_field(record, "code_offset"));
    if (toolchain && toolchain->is_prebuilt) {
        if (gs_has_field(json_object_get(record, "object"), "freed") || !start_hint(page, &page->hinted_prebuilt))
            return;
        gs_page_printf(page, "the kernel is %s's, so look at the sizes, strides and indices that your call passes",
                       toolchain->name);
    } else {
        if (!could_have_line || !start_hint(page, &page->hinted_lineinfo))
            return;
        gs_page_printf(page, "%s to see the kernel's source line",
                       toolchain ? toolchain->advice_for_lines : "build with nvcc -lineinfo");
    }
    gs_page_end_line(page);
}

void gs_render_hints(gs_page *page, const json_t *record)
{
    const json_t *allocated = json_object_get(json_object_get(record, "object"), "allocated");
    if (json_is_object(json_object_get(record, "hit")) && start_hint(page, &page->hinted_cross_object)) {
        gs_page_printf(page, "if the program means to reach one object from another, use --cross-object=allow");
        gs_page_end_line(page);
    }
    if (gs_has_field(record, "kernel") && (!gs_has_field(record, "line") || gs_asserts_in_absent_source(record)))
        put_kernel_hint(page, record);
    if ((lacks_lines(allocated) || lacks_lines(json_object_get(record, "stack"))) &&
        start_hint(page, &page->hinted_debug_info)) {
        gs_page_printf(page, "build with -g to see the source lines of host calls");
        gs_page_end_line(page);
    }
}
