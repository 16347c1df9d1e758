#include "cli/stopwatch.h"

#include <string.h>
#include <sys/resource.h>
#include <time.h>

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

long long gs_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

gs_stopwatch gs_stopwatch_start(void)
{
    struct timespec now;
    struct rusage children;
    clock_gettime(CLOCK_MONOTONIC, &now);
    getrusage(RUSAGE_CHILDREN, &children);
    return (gs_stopwatch){.real_seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9,
                          .system_seconds = seconds(children.ru_stime),
                          .user_seconds = seconds(children.ru_utime)};
}

static void append_csv_field(gs_text *line, const char *field)
{
    const char *quote = strpbrk(field, ",\"\r\n") ? "\"" : "";
    gs_text_puts(line, quote);
    for (; *field; field++)
        gs_text_printf(line, "%s%c", *field == '"' ? "\"" : "", *field);
    gs_text_puts(line, quote);
}

void gs_append_times(gs_text *line, const char *label, const gs_stopwatch *start)
{
    gs_stopwatch end = gs_stopwatch_start();
    append_csv_field(line, label);
    gs_text_printf(line, ", %f, %f, %f\n", end.real_seconds - start->real_seconds,
                   end.system_seconds - start->system_seconds, end.user_seconds - start->user_seconds);
}
