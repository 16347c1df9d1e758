/* sanitizer_lines.h: the lines that CTest and scripts look for in compute-sanitizer's log.
 * CTest counts a defect for each one that starts with a capital and a small letter, so they hold no text of the user's.
 */
#ifndef GS_REPORT_SANITIZER_LINES_H
#define GS_REPORT_SANITIZER_LINES_H
#include "report/page.h"

#define GS_SANITIZER_PREFIX "========="

void gs_render_sanitizer_error(gs_page *page, const char *prefix, const json_t *record);
void gs_render_sanitizer_summary(gs_page *page, const char *prefix, const json_t *summary);
#endif
