/* output_kinds.h: recognises the files that gpusan writes, also those of earlier versions and those cut short. */
#ifndef GS_CLI_OUTPUT_KINDS_H
#define GS_CLI_OUTPUT_KINDS_H
#include "base/message.h"

typedef enum {
    GS_OUTPUT_JSON,
    GS_OUTPUT_TEXT,
    GS_OUTPUT_SARIF,
    GS_OUTPUT_SUPPRESSIONS,
    GS_OUTPUT_CLARMOR_LOG,
    GS_OUTPUT_CLARMOR_TIMES,
    GS_OUTPUT_TRACE,
    GS_OUTPUT_SIM_JSON,
    GS_OUTPUT_SIM_CSV,
    GS_OUTPUT_SIM_CHART,
    GS_OUTPUT_KIND_COUNT
} gs_output_kind;

/* `line_prefix` is clarmor's, which a text report may have in place of gpusan's name. It may be NULL. */
bool gs_is_output_of_kind(gs_output_kind kind, gs_bytes contents, const char *line_prefix);
/* Such as "a JSON report". */
const char *gs_output_kind_name(gs_output_kind kind);
#endif
