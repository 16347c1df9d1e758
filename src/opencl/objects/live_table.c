#include "opencl/objects/live_table.h"

/* An entry never moves, so an upload that runs late copies a newer table that is just as valid. */
static gs_clc_table table;
static uint32_t unused_entries[GS_CLC_TABLE_OBJECTS];
static size_t unused_count, left_out_count;
static uint64_t version;

#define LEFT_OUT UINT32_MAX

uint64_t gs_cl_tag_of(const gs_cl_object *object, gs_space space)
{
    return gs_clc_tag(GS_CLC_ARGUMENT, space, 0) | (object->has_zones ? GS_CLC_HAS_ZONES : 0) |
           (uint64_t)object->allocated << GS_CLC_ALLOCATED_SHIFT;
}

static uintptr_t address_on_device(const gs_cl_object *object)
{
    if (object->parent || object->kind == GS_CL_IMAGE || (object->kind != GS_CL_SVM && !object->context->is_on_host))
        return 0;
    return object->address || !object->zones.memory ? object->address
                                                    : (uintptr_t)object->zones.memory + object->context->front_bytes;
}

static void remove_locked(uint32_t place)
{
    if (place == LEFT_OUT) {
        left_out_count--;
    } else if (place) {
        table.objects[place - 1].size_bytes = 0;
        unused_entries[unused_count++] = place;
        version++;
    }
}

static void CL_CALLBACK remove_buffer(cl_mem unused, void *place)
{
    (void)unused;
    if (!gs_cl_is_checking())
        return;
    gs_cl_lock();
    remove_locked((uint32_t)(uintptr_t)place);
    gs_cl_unlock();
}

static uint32_t add_locked(gs_clc_object entry)
{
    if (!unused_count && table.count == GS_CLC_TABLE_OBJECTS) {
        left_out_count++;
        return LEFT_OUT;
    }
    uint32_t place = unused_count ? unused_entries[--unused_count] : ++table.count;
    table.objects[place - 1] = entry;
    version++;
    return place;
}

void gs_cl_table_add(gs_cl_object *object)
{
    uintptr_t address = address_on_device(object);
    if (!address)
        return;
    gs_cl_lock();
    uint32_t place = add_locked((gs_clc_object){address, object->size_bytes, gs_cl_tag_of(object, GS_SPACE_GLOBAL)});
    object->place_in_table = place;
    gs_cl_unlock();
    /* A released buffer is live for the commands that were given it, and only the driver knows when they end. */
    void *context = (void *)(uintptr_t)place;
    if (object->handle && gs_cl.clSetMemObjectDestructorCallback(object->handle, remove_buffer, context) != CL_SUCCESS)
        remove_buffer(NULL, context);
}

void gs_cl_table_remove_block_locked(gs_cl_object *block)
{
    remove_locked(block->place_in_table);
    block->place_in_table = 0;
}

bool gs_cl_table_is_complete_locked(void)
{
    return !left_out_count;
}

const gs_clc_table *gs_cl_table_locked(uint64_t *current_version)
{
    *current_version = version;
    return &table;
}
