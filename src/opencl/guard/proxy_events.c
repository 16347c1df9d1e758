#include "opencl/guard/proxy_events.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/map.h"

typedef struct {
    cl_event original;
    unsigned program_references;
} record;

static gs_map by_proxy;
static atomic_bool has_any;

void gs_cl_proxy_add(cl_event proxy, cl_event original)
{
    record *entry = malloc(sizeof *entry);
    if (!entry)
        return;
    *entry = (record){original, 1};
    gs_cl_lock();
    bool is_added = gs_map_put(&by_proxy, gs_cl_key(proxy), entry);
    has_any = by_proxy.count != 0;
    gs_cl_unlock();
    if (is_added)
        gs_cl.clRetainEvent(original);
    else
        free(entry);
}

/* Returns the original event, or NULL. `is_gone` says whether the program has released its last reference. */
static cl_event count_references(cl_event event, int change, bool *is_gone)
{
    if (!has_any)
        return NULL;
    gs_cl_lock();
    record *entry = gs_map_get(&by_proxy, gs_cl_key(event));
    cl_event original = entry ? entry->original : NULL;
    *is_gone = entry && (entry->program_references += change) == 0;
    if (*is_gone)
        free(gs_map_remove(&by_proxy, gs_cl_key(event)));
    has_any = by_proxy.count != 0;
    gs_cl_unlock();
    return original;
}

void gs_cl_proxy_note_retain(cl_event event)
{
    count_references(event, 1, &(bool){false});
}

void gs_cl_proxy_note_release(cl_event event)
{
    bool is_gone = false;
    cl_event original = count_references(event, -1, &is_gone);
    if (is_gone)
        gs_cl.clReleaseEvent(original);
}

cl_event gs_cl_original_of(cl_event event)
{
    cl_event original = count_references(event, 0, &(bool){false});
    return original ? original : event;
}
