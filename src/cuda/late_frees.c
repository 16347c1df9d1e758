#include "cuda/late_frees.h"

#include <pthread.h>
#include <stdlib.h>

#include "cuda/heap.h"

typedef struct late_free {
    gs_object object;
    gs_stack_id stack;
    CUevent event;
    struct late_free *next;
} late_free;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static late_free *waiting;
static atomic_bool has_waiting;

static CUresult mark_stream(CUstream stream, CUevent *event)
{
    CUcontext context;
    CUresult result = gs_driver.cuStreamGetCtx(stream, &context);
    if (result != CUDA_SUCCESS)
        return result;
    /* A graph can free only what it owns. */
    if (gs_driver_is_capturing(stream))
        return CUDA_ERROR_INVALID_VALUE;
    gs_errand errand = gs_errand_begin(context);
    result = gs_driver.cuEventCreate(event, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS) {
        result = gs_driver.cuEventRecord(*event, stream);
        if (result != CUDA_SUCCESS)
            gs_driver.cuEventDestroy_v2(*event);
    }
    gs_errand_end(errand);
    return result;
}

CUresult gs_late_frees_add(gs_object *object, CUstream stream)
{
    late_free *entry = malloc(sizeof *entry);
    CUresult result = entry ? mark_stream(stream, &entry->event) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS) {
        free(entry);
        return result;
    }
    object->is_given_up = true;
    gs_objects_update(object);
    entry->object = *object;
    entry->stack = gs_stack_capture();
    pthread_mutex_lock(&lock);
    entry->next = waiting;
    waiting = entry;
    has_waiting = true;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

static bool finish(const late_free *entry)
{
    if (gs_driver.cuEventQuery(entry->event) != CUDA_SUCCESS)
        return false;
    const gs_object *object = &entry->object;
    gs_driver.cuEventDestroy_v2(entry->event);
    if (gs_objects_retire(object, entry->stack))
        gs_heap_free(&object->context->heap, (gs_placement){object->base, object->mapping}, object->size_bytes);
    return true;
}

/* Removes the entries of a context that is gone, or with NULL, those that can be finished. */
static bool sweep(const gs_context *gone)
{
    bool removed_any = false;
    pthread_mutex_lock(&lock);
    for (late_free **link = &waiting; *link;) {
        late_free *entry = *link;
        if (gone ? entry->object.context == gone : finish(entry)) {
            *link = entry->next;
            free(entry);
            removed_any = true;
        } else {
            link = &entry->next;
        }
    }
    has_waiting = waiting != NULL;
    pthread_mutex_unlock(&lock);
    return removed_any;
}

bool gs_late_frees_finish(void)
{
    if (!has_waiting)
        return false;
    gs_errand errand = gs_errand_begin(NULL);
    bool finished_any = sweep(NULL);
    gs_errand_end(errand);
    return finished_any;
}

void gs_late_frees_drop_context(const gs_context *context)
{
    sweep(context);
}
