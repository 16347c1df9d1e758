/* reporter.h: the device function through which a kernel sends each raw record. */
#ifndef GS_INSTRUMENT_PTX_RECORD_REPORTER_H
#define GS_INSTRUMENT_PTX_RECORD_REPORTER_H
#include <stdint.h>

#include "base/text.h"

/* All of `lanes` call it together, with (.b32 lanes, .b32 gap, .b64 instruction, .b64 address). */
#define GS_REPORTER "__gpusan_record"

/* Appends it, and the variable GS_RAW_CONTROL. */
void gs_print_reporter(gs_text *out, uint32_t architecture, size_t variable_count);
#endif
