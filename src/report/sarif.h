/* sarif.h: findings in SARIF 2.1.0, which code hosts show on the lines of a pull request. */
#ifndef GS_REPORT_SARIF_H
#define GS_REPORT_SARIF_H
#include "base/text.h"
#include "report/findings.h"

void gs_append_sarif(gs_text *out, const gs_findings *findings);
#endif
