#include "libraries/cusparse/indices.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "cuda/guard/library_calls.h"
#include "cuda/guard/pace.h"
#include "events/sender.h"
#include "libraries/operand_errors.h"

enum { REMEMBERED_ARRAYS = 1024, PROMPT_SCANS = 32, LAUNCH_US = 4, BYTES_PER_US = 1000000 };

/* The bytes that a value leads to, from the target's address: `span` of them, at
 * (value - base) * step + batch * batch_step. An offset has no span, as it is the end of what is used. */
typedef struct {
    const char *call, *owner, *array, *target;
    uint64_t address;
    int64_t base, highest, step, batch_step, span, batch_stride;
    gs_access access;
    uint32_t call_number;
    gs_stack_id stack;
    bool is_captured;
    gs_object object;
} use;

_Static_assert(sizeof(use) <= GS_SCAN_NOTE_BYTES, "it travels with the scan");

static gs_mutex lock = GS_MUTEX(GS_RANK_SPARSE_INDICES);
static gs_allowance allowance;
static struct {
    uint64_t key;
    unsigned scans;
} recent[REMEMBERED_ARRAYS];

static void explain(gs_text *text, const use *used, uint64_t index, int64_t value, int64_t batch, int64_t position)
{
    gs_text_printf(text, "%s[%llu] of %s is %lld, outside %lld to %lld, so %s %s ", used->array,
                   (unsigned long long)index, used->owner, (long long)value, (long long)used->base,
                   (long long)used->highest, used->target, position < 0 ? "is accessed at byte" : "needs");
    if (batch && used->batch_step)
        gs_text_printf(text, "batch %lld x %lld + ", (long long)batch, (long long)used->batch_step);
    gs_text_printf(text, used->base ? "(%lld - 1) x " : "%lld x ", (long long)value);
    gs_append_grouped(text, used->step);
    if (used->span && position >= 0) {
        gs_text_puts(text, " + ");
        gs_append_grouped(text, used->span);
    }
    gs_text_puts(text, (uint64_t)llabs(position) == GS_HUGE_BYTES ? " = beyond " : " = ");
    gs_append_grouped(text, position < 0 ? position : position + used->span);
    if (position >= 0) {
        gs_text_puts(text, " bytes, and has ");
        gs_append_grouped(text, (int64_t)(used->object.base + used->object.size_bytes - used->address));
    }
}

static void report(const void *note, uint64_t index, const int64_t *values, size_t count)
{
    (void)count;
    use used;
    memcpy(&used, note, sizeof used);
    int64_t batch = used.batch_stride ? (int64_t)index / used.batch_stride : 0;
    __int128 exact = ((__int128)*values - used.base) * used.step + (__int128)batch * used.batch_step;
    int64_t limit = (int64_t)GS_HUGE_BYTES;
    int64_t position = exact > limit ? limit : exact < -limit ? -limit : (int64_t)exact;
    gs_text text = {0};
    explain(&text, &used, index, *values, batch, position);
    gs_operand_error error = {.kind = GS_OUT_OF_BOUNDS,
                              .access = used.access,
                              .address = used.address +
                                         (uint64_t)(used.span || position < 0 ? position : position - used.step),
                              .footprint = {.size_bytes = (uint64_t)(used.span ? used.span : used.step)},
                              .object = used.object};
    gs_operand_errors_excuse(&error, used.call_number, used.is_captured);
    gs_operand_errors_send_explained(used.call, used.stack, used.target, text, &error);
}

/* A new array at an old address, as of a loader's next batch, starts afresh. */
static bool is_due(const gs_sparse_array *array, const use *used)
{
    gs_object holder = {0};
    gs_operand_holder(array->address, &holder);
    uint64_t key = gs_hash_step(gs_hash_step(array->address, (uint64_t)array->length.count), (uint64_t)used->highest);
    key = gs_hash_step(key, holder.serial + holder.generation);
    key = gs_hash_word(gs_hash_step(gs_hash_step(key, (uint64_t)used->step), (uintptr_t)used->call));
    uint64_t bytes = (uint64_t)array->length.count * (uint64_t)array->batch.count * array->element_bits / CHAR_BIT;
    size_t slot = key % REMEMBERED_ARRAYS;
    gs_mutex_lock(&lock);
    if (recent[slot].key != key)
        recent[slot].scans = 0;
    recent[slot].key = key;
    bool is_prompt = recent[slot].scans < PROMPT_SCANS;
    bool is_allowed = !is_prompt && gs_allowance_remains(&allowance);
    recent[slot].scans += is_prompt;
    if (is_allowed)
        gs_allowance_spend(&allowance, LAUNCH_US + bytes / BYTES_PER_US);
    gs_mutex_unlock(&lock);
    return is_prompt || is_allowed;
}

static bool wants_scan(gs_call *call, const gs_sparse_array *array, use *used)
{
    used->call = call->bound->name;
    used->is_captured = gs_call_is_captured(call);
    if (used->is_captured || gs_sender_settings()->waits_for_launches || is_due(array, used))
        return true;
    gs_call_skip(call, "the indices of a matrix that it uses again and again are checked only now and then, except "
                       "under --sync");
    return false;
}

static bool holds(const gs_object *object, uint64_t address, const gs_axis *axes, size_t count, uint32_t element_bits)
{
    gs_operand operand = {.element_bits = element_bits, .axes = axes, .axis_count = (uint32_t)count};
    gs_footprint footprint = gs_footprint_of(&operand);
    return !footprint.below_bytes && footprint.size_bytes <= object->base + object->size_bytes - address;
}

static bool find_array(const gs_sparse_array *array, gs_object *object)
{
    return gs_operand_holder(array->address, object) && array->address % (array->element_bits / CHAR_BIT) == 0 &&
           holds(object, array->address, (gs_axis[]){array->length, array->batch}, 2, array->element_bits);
}

static const char unknown_extent[] = "its indices or what they lead into lie in memory whose extent is unknown";

/* `batch` is the target's, in bytes. Indices that all its members share lead into each. */
static void scan(gs_call *call, const gs_sparse *sparse, const gs_sparse_array *array, gs_axis batch, use used)
{
    gs_object home;
    int64_t batches = array->batch.stride ? array->batch.count : 1;
    if (!find_array(array, &home) || batches > GS_SCAN_MOST_BATCHES) {
        gs_call_skip(call, batches > GS_SCAN_MOST_BATCHES ? "it has too many batches of indices" : unknown_extent);
        return;
    }
    if (batches > 1) {
        used.batch_stride = array->batch.stride;
        used.batch_step = batch.count > 1 ? batch.stride : 0;
    } else {
        used.span += (batch.count - 1) * batch.stride;
    }
    used.owner = sparse->name;
    used.array = array->name;
    used.call_number = gs_library_call_number();
    used.stack = gs_stack_capture();
    int64_t start = (int64_t)(used.address - used.object.base) - used.base * used.step;
    /* The last block of a matrix may be a partial one. */
    int64_t last_valid = start + used.highest * used.step + (batches - 1) * used.batch_step;
    int64_t last = (int64_t)used.object.size_bytes - used.span;
    gs_index_rule rule = {.array = array->address,
                          .width_bytes = array->element_bits / CHAR_BIT,
                          .count = (uint64_t)array->length.count,
                          .batch_stride = (uint64_t)used.batch_stride,
                          .start = start,
                          .step = used.step,
                          .batch_step = used.batch_step,
                          .last = (uint64_t)(last > last_valid ? last : last_valid),
                          .lowest_used = sparse->is_padded && array != &sparse->offsets ? used.base : INT64_MIN};
    gs_scan_note note = {.read = report};
    memcpy(note.bytes, &used, sizeof used);
    const char *obstacle = gs_scan_indices(&call->ticket, call->stream, &rule, (uint32_t)batches, &note);
    if (obstacle)
        gs_call_skip(call, obstacle);
}

/* Aims `used` at the array, in which an offset stands for `per_offset` elements. Returns how many fit, or -1. */
static int64_t aim(use *used, gs_axis *batch, const gs_sparse_array *array, int64_t per_offset)
{
    int64_t element_bytes = array->element_bits / CHAR_BIT;
    if (!element_bytes || per_offset < 1 || !find_array(array, &used->object))
        return -1;
    used->target = array->name;
    used->address = array->address;
    used->step = per_offset * element_bytes;
    *batch = (gs_axis){.count = array->batch.count, .stride = array->batch.stride * element_bytes};
    int64_t room_bytes = (int64_t)(used->object.base + used->object.size_bytes - array->address);
    return (room_bytes - (batch->count - 1) * batch->stride) / used->step;
}

void gs_check_offsets(gs_call *call, const gs_sparse *sparse, bool uses_values)
{
    const gs_sparse_array *indices = &sparse->indices[sparse->indices[GS_ROWS].name ? GS_ROWS : GS_COLUMNS];
    use used = {.base = sparse->base, .highest = sparse->base + indices->length.count, .access = GS_ACCESS_READ};
    if (!sparse->offsets.name || !sparse->offsets.address || indices->length.count < 1 ||
        !wants_scan(call, &sparse->offsets, &used))
        return;
    use of_values = used;
    gs_axis batch;
    gs_axis values_batch;
    int64_t room = aim(&used, &batch, indices, 1);
    int64_t block = sparse->blocks[GS_ROWS] * sparse->blocks[GS_COLUMNS];
    int64_t values_room = uses_values ? aim(&of_values, &values_batch, &sparse->values, block) : -1;
    if (room < 0)
        gs_call_skip(call, unknown_extent);
    else if (values_room >= 0 && values_room < room)
        scan(call, sparse, &sparse->offsets, values_batch, of_values);
    else
        scan(call, sparse, &sparse->offsets, batch, used);
}

void gs_check_indices(gs_call *call, const gs_sparse *sparse, int axis, const gs_dense *dense, int dense_axis)
{
    const gs_sparse_array *array = &sparse->indices[axis];
    const gs_axis *along = &dense->axes[dense_axis];
    const gs_axis *across = &dense->axes[!dense_axis];
    const gs_axis *batch = &dense->axes[GS_BATCH];
    int64_t element_bytes = dense->element_bits / CHAR_BIT;
    int64_t block = sparse->blocks[axis];
    use used = {.target = dense->name,
                .address = dense->address,
                .base = sparse->base,
                .highest = sparse->base + sparse->sizes[axis] - 1,
                .step = block * along->stride * element_bytes,
                .span = ((block - 1) * along->stride + (across->count - 1) * across->stride + 1) * element_bytes,
                .access = dense->access};
    if (!array->name || array->length.count < 1 || along->count < 1 || across->count < 1 || used.step < 1 ||
        !wants_scan(call, array, &used))
        return;
    if (gs_operand_holder(dense->address, &used.object) &&
        holds(&used.object, dense->address, dense->axes, GS_BATCH + 1, dense->element_bits))
        scan(call, sparse, array, (gs_axis){.count = batch->count, .stride = batch->stride * element_bytes}, used);
    else
        gs_call_skip(call, unknown_extent);
}
