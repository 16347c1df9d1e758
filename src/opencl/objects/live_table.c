#include "opencl/objects/live_table.h"

#include <stddef.h>
#include <string.h>

/* An entry never moves, so a command that reads the table late finds a newer one that is just as good. */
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

/* Out of order, every launch must follow the last write of the table. That waits for nothing of the program's. */
static bool enqueue_write(gs_cl_plan *plan, size_t size_bytes, uint64_t sent_version)
{
    gs_cl_object *report = plan->report;
    gs_cl_chain chain = {.queue = plan->queue->handle, .is_in_order = plan->queue->is_in_order};
    GS_CL_STEP(&chain, false, clEnqueueWriteBuffer, report->handle, CL_FALSE, GS_CLC_TABLE_OFFSET, size_bytes, &table);
    if (!chain.has_failed) {
        gs_cl_lock();
        report->table_version = sent_version;
        if (!chain.is_in_order) {
            cl_event previous = report->table_write;
            report->table_write = chain.last;
            chain.last = previous;
        }
        gs_cl_unlock();
    }
    gs_cl_chain_release(&chain);
    return !chain.has_failed;
}

bool gs_cl_table_send(gs_cl_plan *plan)
{
    /* Keeps the event of the last write from being released while another launch takes it. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    gs_cl_object *report = plan->report;
    gs_cl_lock();
    uint64_t latest = version;
    size_t size_bytes = offsetof(gs_clc_table, objects) + table.count * sizeof table.objects[0];
    if (report->zones.is_visible && report->table_version != latest) {
        memcpy(report->zones.memory + report->context->front_bytes + GS_CLC_TABLE_OFFSET, &table, size_bytes);
        report->table_version = latest;
    }
    bool is_current = report->table_version == latest;
    bool has_event = report->table_write != NULL;
    gs_cl_unlock();
    if (is_current && !has_event)
        return true;
    pthread_mutex_lock(&lock);
    bool is_sent = (is_current || enqueue_write(plan, size_bytes, latest)) &&
                   (!report->table_write || gs_cl_plan_add_wait(plan, report->table_write));
    pthread_mutex_unlock(&lock);
    return is_sent;
}
