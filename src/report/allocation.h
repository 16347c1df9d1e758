/* allocation.h: whether Jansson has run out of memory. It does not say so itself: its parser blames the input, and its
 * other calls leave the value out. */
#ifndef GS_REPORT_ALLOCATION_H
#define GS_REPORT_ALLOCATION_H
#include <stdbool.h>

/* Before any other call of Jansson. */
void gs_json_watch_allocations(void);
bool gs_json_has_run_out_of_memory(void);
#endif
