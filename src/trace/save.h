/* save.h: any source as a trace file. */
#ifndef GS_TRACE_SAVE_H
#define GS_TRACE_SAVE_H
#include <stdio.h>

#include "trace/source.h"

bool gs_trace_save(gs_source *source, FILE *stream, gs_problem *problem);
#endif
