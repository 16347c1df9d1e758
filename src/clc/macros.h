/* macros.h: the source must be preprocessed just as the driver does it, so the driver is asked about every name that a
 * conditional tests. Its other macros are left for it to expand in the rewritten source. */
#ifndef GS_CLC_MACROS_H
#define GS_CLC_MACROS_H
#include "base/string_map.h"
#include "clc/task.h"

/* Not a macro, but part of every answer: 1 if a pointer with no address space is not a private one. */
#define GS_CLC_GENERIC_ANSWER "GPUSAN_IS_GENERIC"

typedef struct {
    gs_string_map answers; /* from a name to "" if it is undefined, or else to "=" and its value */
    gs_string_map is_tested;
    gs_clc_strings tested;
} gs_clc_macros;

/* Takes lines of the probe's output. */
void gs_clc_learn_macros(gs_clc_macros *macros, const char *answers);
/* Returns NULL if the driver does not define it, or has not been asked. */
const char *gs_clc_macro_value(const gs_clc_macros *macros, const char *name);
/* Whether the value is of no use to the preprocessor, so that the macro is defined as itself. */
bool gs_clc_is_opaque(const gs_clc_macros *macros, const char *name);

void gs_clc_note_tested(gs_clc_macros *macros, const char *name, size_t length);
/* Notes the names in every conditional of a file, taken or not, to save rounds of questions. */
void gs_clc_scan_conditionals(gs_clc_macros *macros, const char *source);

/* Directives that define the tested names as the driver does. */
const char *gs_clc_macro_directives(const gs_clc_macros *macros);
/* The source of a kernel that answers for tested names, or NULL if all are known. */
const char *gs_clc_write_probe(const gs_clc_macros *macros);
#endif
