#include "cuda/recorder/subject.h"

#include <errno.h>

#include "cuda/recorder/recorder.h"
#include "events/sender.h"
#include "runtime/lock.h"
#include "trace/items.h"

enum { UNDECIDED, TRACED, NOT_TRACED };

static gs_mutex lock = GS_MUTEX(GS_RANK_SUBJECT);
static atomic_int verdict;
static CUdevice device;

void gs_send_loss(void)
{
    gs_send(&(gs_event){.type = GS_EVENT_TRAFFIC, .traffic.bytes = ""});
}

void gs_send_item(const gs_trace_item *item)
{
    int saved_errno = errno;
    gs_text bytes = {0};
    gs_trace_put_item(&bytes, item);
    if (bytes.failed)
        gs_send_loss();
    else
        gs_send(&(gs_event){.type = GS_EVENT_TRAFFIC, .traffic = {.bytes = bytes.bytes, .length = bytes.length}});
    gs_text_release(&bytes);
    errno = saved_errno;
}

static void begin_trace(const gs_context *context)
{
    char name[256] = "";
    device = context->device.ordinal;
    gs_driver.cuDeviceGetName(name, sizeof name - 1, device);
    gs_trace_header header = {.device = gs_trace_text(name), .program = gs_trace_text(program_invocation_short_name)};
    gs_send_item(&(gs_trace_item){.type = GS_TRACE_HEADER, .header = header});
}

bool gs_is_traced_process(const gs_context *context)
{
    if (verdict == UNDECIDED && context) {
        gs_mutex_lock(&lock);
        if (verdict == UNDECIDED) {
            bool is_first = gs_claim_trace();
            if (is_first)
                begin_trace(context);
            verdict = is_first ? TRACED : NOT_TRACED;
        }
        gs_mutex_unlock(&lock);
    }
    return verdict == TRACED;
}

bool gs_is_traced_device(const gs_context *context)
{
    return gs_is_traced_process(context) && context && context->device.ordinal == device;
}

bool gs_is_traced_memory(const gs_object *object)
{
    if (object->kind == GS_OBJECT_PINNED || object->kind == GS_OBJECT_REGISTERED)
        return false;
    return object->kind == GS_OBJECT_MANAGED || !object->context || gs_is_traced_device(object->context);
}

void gs_recorder_note_object(const gs_object *object, bool has_come)
{
    CUcontext current = NULL;
    if (!object->context && verdict == UNDECIDED)
        gs_driver.cuCtxGetCurrent(&current);
    if (!gs_is_traced_process(current ? gs_context_find(current) : object->context))
        return;
    uint64_t memory = object->kind == GS_OBJECT_MANAGED ? GS_TRACE_MANAGED_MEMORY
                      : gs_is_traced_memory(object)     ? GS_TRACE_DEVICE_MEMORY
                                                        : GS_TRACE_HOST_MEMORY;
    gs_send_item(&(gs_trace_item){.type = has_come ? GS_TRACE_ALLOCATE : GS_TRACE_FREE,
                                  .allocation = {object->serial, object->base, object->size_bytes, memory}});
}
