#include "opencl/objects/registry.h"

#include "opencl/objects/live_table.h"

enum { REMEMBERED_RELEASES = 1024 };

static gs_map by_handle;
static gs_ranges by_address;
static gs_cl_object *released[REMEMBERED_RELEASES];
static size_t release_count;

bool gs_cl_register(gs_cl_object *object)
{
    gs_cl_lock();
    bool is_registered = object->kind == GS_CL_SVM
                             ? !gs_ranges_overlapping(&by_address, object->extent.base, object->extent.size_bytes)
                             : gs_map_put(&by_handle, gs_cl_key(object->handle), object);
    if (is_registered) {
        object->program_references = 1;
        if (object->kind == GS_CL_SVM)
            gs_ranges_insert(&by_address, &object->extent);
        if (object->parent && object->parent->handle) {
            object->parent->children++;
            object->parent->sub_buffers += object->kind == GS_CL_SUB_BUFFER;
        }
    }
    gs_cl_unlock();
    if (is_registered)
        gs_cl_table_add(object);
    else
        gs_cl_expect_foreign_objects();
    return is_registered;
}

gs_cl_object *gs_cl_find_locked(cl_mem handle)
{
    gs_cl_object *object = gs_map_get(&by_handle, gs_cl_key(handle));
    return object && object->is_freed && gs_cl_may_have_foreign_objects() ? NULL : object;
}

gs_cl_object *gs_cl_pin(cl_mem handle)
{
    gs_cl_lock();
    gs_cl_object *object = gs_cl_find_locked(handle);
    if (object && !object->is_freed)
        object->pins++;
    else
        object = NULL;
    gs_cl_unlock();
    return object;
}

void gs_cl_bury_locked(gs_cl_object *object)
{
    gs_cl_object **oldest = &released[release_count++ % REMEMBERED_RELEASES];
    if (*oldest && gs_map_get(&by_handle, gs_cl_key((*oldest)->handle)) == *oldest)
        gs_map_remove(&by_handle, gs_cl_key((*oldest)->handle));
    gs_cl_object_unrefer_locked(*oldest);
    *oldest = object;
    object->references++;
    object->is_freed = true;
    object->context->exposed_buffers -= object->is_exposed;
}

gs_cl_object *gs_cl_find_svm_locked(const void *address)
{
    return (gs_cl_object *)gs_ranges_overlapping(&by_address, (uintptr_t)address, 1);
}

void gs_cl_forget_svm_locked(gs_cl_object *block)
{
    gs_ranges_remove(&by_address, &block->extent);
}

static void add_if_leaked(gs_leak_list *leaks, const gs_cl_object *object)
{
    if (object && object->program_references)
        gs_leak_list_add(leaks, object->allocated, object->kind == GS_CL_IMAGE ? GS_SPACE_IMAGE : GS_SPACE_GLOBAL,
                         object->kind == GS_CL_SVM ? object->address : 0, object->size_bytes);
}

void gs_cl_list_leaks(gs_leak_list *leaks)
{
    gs_cl_lock();
    for (size_t i = 0; i < by_handle.capacity; i++)
        add_if_leaked(leaks, by_handle.entries[i].value);
    for (gs_range *block = gs_ranges_above(&by_address, 0); block; block = gs_ranges_above(&by_address, block->base))
        add_if_leaked(leaks, (gs_cl_object *)block);
    gs_cl_unlock();
}
