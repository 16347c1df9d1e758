/* restyle.h: reformats a rendered page, for readers that expect clARMOR's format. */
#ifndef GS_REPORT_RESTYLE_H
#define GS_REPORT_RESTYLE_H
#include "base/text.h"

/* Every line starts with `prefix`, which also takes the place of the "gpusan: " that opens a message. */
void gs_append_prefixed(gs_text *out, const gs_text *page, const char *prefix);
void gs_append_uncoloured(gs_text *out, const gs_text *page);
#endif
