/* stopwatch.h: the time that gpusan's children take, for clarmor --time. */
#ifndef GS_CLI_STOPWATCH_H
#define GS_CLI_STOPWATCH_H
#include "base/text.h"

typedef struct {
    double real_seconds, system_seconds, user_seconds;
} gs_stopwatch;

gs_stopwatch gs_stopwatch_start(void);

/* One line of CSV: the label, then the real, system and user seconds since the start. */
void gs_append_times(gs_text *line, const char *label, const gs_stopwatch *start);

/* A monotonic clock. Async-signal-safe. */
long long gs_now_ms(void);
#endif
