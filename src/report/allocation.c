#include "report/allocation.h"

#include <jansson.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_bool has_run_out;

static void *allocate(size_t size_bytes)
{
    void *memory = malloc(size_bytes);
    if (!memory)
        has_run_out = true;
    return memory;
}

void gs_json_watch_allocations(void)
{
    json_set_alloc_funcs(allocate, free);
}

bool gs_json_has_run_out_of_memory(void)
{
    return has_run_out;
}
