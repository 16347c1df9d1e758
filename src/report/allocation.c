#include "report/allocation.h"

#include <jansson.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { LARGE_BYTES = 1 << 20 };

static _Atomic size_t refused_bytes; /* by the last allocation that failed */

/* The parser asks again for each further byte of a long string, which would take minutes. */
static void *allocate(size_t size_bytes)
{
    if (size_bytes >= LARGE_BYTES && size_bytes == refused_bytes)
        return NULL;
    void *memory = malloc(size_bytes);
    if (!memory)
        refused_bytes = size_bytes;
    return memory;
}

void gs_json_watch_allocations(void)
{
    json_set_alloc_funcs(allocate, free);
}

bool gs_json_has_run_out_of_memory(void)
{
    return refused_bytes != 0;
}
