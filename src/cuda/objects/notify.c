#include "cuda/objects/notify.h"

#include <stdio.h>
#include <string.h>

enum { MAX_CALL_NAME_BYTES = 64 };

const char *gs_pool_name(const gs_object *object)
{
    static const char *const pools[] = {[GS_NVTX_POOL] = "nvtx", [GS_TORCH_POOL] = "pytorch", [GS_CUPY_POOL] = "cupy"};
    return pools[object->pool];
}

void gs_send_object_error_with(gs_error_event error, const gs_object *object, gs_error_stacks stacks)
{
    char call[MAX_CALL_NAME_BYTES];
    if (error.call && !error.operand &&
        snprintf(call, sizeof call, "%.*s", (int)strcspn(error.call, "_"), error.call) > 0)
        error.call = call;
    if (object) {
        error.has_object = true;
        error.object.has_size = true;
        error.object.size_bytes = object->size_bytes;
        error.object.base = object->base;
        error.object.pool = gs_pool_name(object);
        error.has_offset = error.has_address;
        error.offset = (int64_t)(error.address - object->base);
        stacks.allocated = object->allocated;
        stacks.freed = object->freed;
        if (!error.note && gs_stack_is_imported(object->allocated))
            error.note = "another process allocated it, and shared it with this one";
    }
    gs_send_error(error, stacks);
}

void gs_send_object_error(gs_error_event error, const gs_object *object, gs_stack_id stack)
{
    gs_send_object_error_with(error, object, (gs_error_stacks){.erred = stack});
}
