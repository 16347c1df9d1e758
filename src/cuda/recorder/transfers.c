/* Copies and fills, as the trace has them: ranges in the traced GPU's memory. */
#include "cuda/recorder/recorder.h"
#include "cuda/recorder/serialise.h"
#include "cuda/recorder/sizes.h"
#include "cuda/recorder/subject.h"

static uint64_t row_address(const gs_box *box, uint64_t y, uint64_t z)
{
    return box->array + ((box->z + z) * box->slice_rows + box->y + y) * box->pitch_bytes + box->x_bytes;
}

static bool is_on_device(const gs_box *box)
{
    gs_object object;
    if (!box->array)
        return false;
    if (gs_objects_find(row_address(box, 0, 0), &object))
        return gs_is_traced_memory(&object);
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *answer = &type;
    gs_driver.cuPointerGetAttributes(1, &attribute, &answer, row_address(box, 0, 0));
    return type == CU_MEMORYTYPE_DEVICE;
}

/* Sends a range. If `idle` gives a context with no work running, also sends the compressed sizes of what was
 * written. */
static void send_range(const gs_trace_transfer *range, const gs_context *idle)
{
    if (!range->size_bytes)
        return;
    gs_send_item(&(gs_trace_item){.type = GS_TRACE_TRANSFER, .transfer = *range});
    if (idle && range->destination)
        gs_send_sizes(idle, range->destination, range->size_bytes);
}

static bool continues(uint64_t start, uint64_t size_bytes, uint64_t next)
{
    return !start || start + size_bytes == next;
}

/* Rows that abut are one range. A side that is not on the device is NULL. */
static void send_rows(uint64_t direction, const gs_box *to, const gs_box *from, const gs_context *idle)
{
    const gs_box *shape = to ? to : from;
    gs_trace_transfer range = {0};
    for (uint64_t z = 0; z < shape->depth; z++) {
        for (uint64_t y = 0; y < shape->height; y++) {
            uint64_t destination = to ? row_address(to, y, z) : 0;
            uint64_t source = from ? row_address(from, y, z) : 0;
            if (!range.size_bytes || !continues(range.destination, range.size_bytes, destination) ||
                !continues(range.source, range.size_bytes, source)) {
                send_range(&range, idle);
                range = (gs_trace_transfer){direction, destination, source, 0};
            }
            range.size_bytes += shape->width_bytes;
        }
    }
    send_range(&range, idle);
}

static void record(const gs_context *context, const gs_move *move, CUstream stream)
{
    static const char subject[] = "transfers";
    bool writes = is_on_device(&move->to);
    bool reads = is_on_device(&move->from);
    if (!writes && !reads)
        return;
    bool is_followed = gs_is_traced_device(context) && gs_turns_belong_to(context);
    bool has_turn = is_followed && gs_turn_take(context);
    bool has_ended = has_turn && gs_turn_await(context, stream, subject);
    if (is_followed && !has_turn)
        gs_turn_note_work(context, stream);
    uint64_t direction = move->is_fill ? GS_TRACE_FILL
                         : !writes     ? GS_TRACE_TO_HOST
                         : reads       ? GS_TRACE_WITHIN_DEVICE
                                       : GS_TRACE_TO_DEVICE;
    send_rows(direction, writes ? &move->to : NULL, reads ? &move->from : NULL, has_ended ? context : NULL);
    if (has_turn)
        gs_turn_give_back();
}

void gs_recorder_note_transfer(const gs_transfer *transfer)
{
    if (gs_driver_is_capturing(transfer->stream))
        return;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    const gs_context *context = gs_context_current();
    for (size_t i = 0; i < gs_move_count(&transfer->moves) && gs_is_traced_process(context); i++)
        record(context, gs_move_at(&transfer->moves, i), transfer->stream);
    if (transfer->moves.failed)
        gs_send_loss();
    gs_driver_scope_leave(scope);
}
