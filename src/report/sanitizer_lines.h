/* sanitizer_lines.h: the lines that CTest and scripts look for in compute-sanitizer's log.
 * CTest counts a defect for each one that starts with a capital and a small letter, so they hold no text of the user's.
 */
#ifndef GS_REPORT_SANITIZER_LINES_H
#define GS_REPORT_SANITIZER_LINES_H
#include "report/page.h"

#define GS_SANITIZER_PREFIX "========="

void gs_render_sanitizer_error(gs_page *page, const char *prefix, const json_t *record);
void gs_render_sanitizer_summary(gs_page *page, const char *prefix, const json_t *summary);

/* compute-sanitizer has fewer kinds of error. */
typedef enum {
    GS_SANITIZER_ACCESS,
    GS_SANITIZER_HOST_ACCESS,
    GS_SANITIZER_LEAK,
    GS_SANITIZER_FREE,
    GS_SANITIZER_API,
    GS_SANITIZER_ASSERT,
    GS_SANITIZER_TRAP,
    GS_SANITIZER_CLASS_COUNT,
} gs_sanitizer_class;

gs_sanitizer_class gs_sanitizer_class_of(const json_t *record);
const char *gs_sanitizer_space(const json_t *record);
/* The words that its report of this error starts with. */
void gs_page_sanitizer_text(gs_page *page, const json_t *record);
#endif
