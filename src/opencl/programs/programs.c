#include "opencl/programs/programs.h"

#include <stdlib.h>

#include "base/map.h"

typedef struct {
    unsigned references;
    bool was_given_source;
    gs_cl_checked_program *checked;
} record;

static gs_map by_handle;

static void discard(record *program)
{
    if (program)
        gs_cl_checked_program_drop(program->checked);
    free(program);
}

static void add(cl_program program, bool was_given_source)
{
    record *fresh = program ? calloc(1, sizeof *fresh) : NULL;
    gs_cl_lock();
    record *stale = gs_map_remove(&by_handle, gs_cl_key(program));
    if (fresh && gs_map_put(&by_handle, gs_cl_key(program), fresh))
        *fresh = (record){.references = 1, .was_given_source = was_given_source};
    else
        free(fresh);
    gs_cl_unlock();
    discard(stale);
}

void gs_cl_program_add(cl_program program, gs_cl_checked_program *checked)
{
    add(program, false);
    gs_cl_program_set_checked(program, checked);
}

void gs_cl_program_add_source(cl_program program)
{
    add(program, true);
}

bool gs_cl_program_was_given_source(cl_program program)
{
    gs_cl_lock();
    const record *found = gs_map_get(&by_handle, gs_cl_key(program));
    bool was_given = found && found->was_given_source;
    gs_cl_unlock();
    return was_given;
}

void gs_cl_program_set_checked(cl_program program, gs_cl_checked_program *checked)
{
    gs_cl_lock();
    record *found = gs_map_get(&by_handle, gs_cl_key(program));
    gs_cl_checked_program *unwanted = found ? found->checked : checked;
    if (found)
        found->checked = checked;
    gs_cl_unlock();
    gs_cl_checked_program_drop(unwanted);
}

gs_cl_checked_program *gs_cl_checked_program_of(cl_program program)
{
    gs_cl_lock();
    const record *found = gs_map_get(&by_handle, gs_cl_key(program));
    gs_cl_checked_program *checked = found ? gs_cl_checked_program_hold(found->checked) : NULL;
    gs_cl_unlock();
    return checked;
}

void gs_cl_program_note_retain(cl_program program)
{
    gs_cl_lock();
    record *found = gs_map_get(&by_handle, gs_cl_key(program));
    if (found)
        found->references++;
    gs_cl_unlock();
}

void gs_cl_program_note_release(cl_program program)
{
    gs_cl_lock();
    record *found = gs_map_get(&by_handle, gs_cl_key(program));
    record *ended = found && --found->references == 0 ? gs_map_remove(&by_handle, gs_cl_key(program)) : NULL;
    gs_cl_unlock();
    discard(ended);
}
