/* reader.h: a JSON report, read back. Also takes one that an editor or jq has saved: with a byte-order mark, other
 * line ends, blank lines or indentation, or as one array. */
#ifndef GS_REPORT_READER_H
#define GS_REPORT_READER_H
#include "report/findings.h"

typedef void gs_bad_line(const char *file, size_t line, const char *reason);

/* Adds the report to the findings. Each record that cannot be read is passed to `complain` and skipped; then the
 * result is false. A report that was cut short is no failure here: it is listed in the summary.
 * If memory runs out (see allocation.h), it stops with no complaint. */
bool gs_read_report(gs_findings *findings, const char *file, const char *bytes, size_t length, gs_bad_line *complain);
#endif
