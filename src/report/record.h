/* record.h: an error event as an "error" record. */
#ifndef GS_REPORT_RECORD_H
#define GS_REPORT_RECORD_H
#include "base/text.h"
#include "report/symbols.h"

/* Returns a new record, or NULL if memory ran out. */
json_t *gs_error_record(const gs_error_event *error, gs_symbols *symbols);

/* The stack whose innermost user frame is where the error is: the device's, the host's, or a leak's allocation. */
const json_t *gs_faulty_stack(const json_t *record);

/* Appends a string that is the same for two records exactly when they are about one faulty place. */
void gs_append_place_key(gs_text *key, const json_t *record);

/* What the record adds to its place's count. */
uint64_t gs_occurrences(const json_t *record);

bool gs_is_opencl(const json_t *record);
bool gs_is_assertion(const json_t *record);
/* An assertion names its file even in a library that was built elsewhere. */
bool gs_asserts_in_absent_source(const json_t *record);
/* Names a place in machine code, which may have several instructions, as an unrolled loop does. */
uint32_t gs_first_code_offset(const json_t *record);
#endif
