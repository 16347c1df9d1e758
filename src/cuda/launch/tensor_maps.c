#include "cuda/launch/tensor_maps.h"

#include <string.h>

#include "base/hash.h"
#include "cuda/driver/vendors.h"
#include "cuda/objects/notify.h"
#include "cuda/objects/objects.h"
#include "cuda/objects/reservations.h"
#include "events/sender.h"
#include "runtime/lock.h"

enum { REMEMBERED_MAPS = 4096, REMEMBERED_STACKS = 1024, MAP_ALIGNMENT = 64 };

/* No GPU has this much memory. Libraries state such sizes on purpose, to do their own clipping. */
#define BOUNDLESS_BYTES (UINT64_C(1) << 38)

typedef struct {
    uint64_t fingerprint;
    uint64_t address, extent_bytes;
} known_map;

atomic_bool gs_tensor_maps_exist;

static gs_mutex lock = GS_MUTEX(GS_RANK_TENSOR_MAPS);
static known_map known_maps[REMEMBERED_MAPS];

/* Leaves out the second word, in which CUTLASS changes a flag after the encoding. */
static uint64_t fingerprint_of(const void *map)
{
    uint64_t words[sizeof(CUtensorMap) / sizeof(uint64_t)];
    memcpy(words, map, sizeof words);
    words[1] = 0;
    uint64_t hash = 0;
    for (size_t i = 0; i < GS_COUNT_OF(words); i++)
        hash = gs_hash_step(hash, words[i]);
    return gs_hash_word(hash) | UINT64_C(1) << 63;
}

static bool recall(const void *map, known_map *known)
{
    uint64_t fingerprint = fingerprint_of(map);
    gs_mutex_lock(&lock);
    *known = known_maps[fingerprint % REMEMBERED_MAPS];
    gs_mutex_unlock(&lock);
    return known->fingerprint == fingerprint;
}

static unsigned element_bits(CUtensorMapDataType type)
{
    switch (type) {
    case CU_TENSOR_MAP_DATA_TYPE_UINT8:
        return 8;
    case CU_TENSOR_MAP_DATA_TYPE_UINT16:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16:
        return 16;
    case CU_TENSOR_MAP_DATA_TYPE_UINT32:
    case CU_TENSOR_MAP_DATA_TYPE_INT32:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT32:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ:
    case CU_TENSOR_MAP_DATA_TYPE_TFLOAT32:
    case CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ:
        return 32;
    case CU_TENSOR_MAP_DATA_TYPE_UINT64:
    case CU_TENSOR_MAP_DATA_TYPE_INT64:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT64:
        return 64;
    case CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B:
        return 6;
    default:
        return 4;
    }
}

/* An interleaved layout's first dimension is not laid out in one run, so it is left out. */
static uint64_t extent_of(const gs_tensor_shape *shape)
{
    unsigned __int128 bytes = ((shape->is_interleaved ? 1 : shape->sizes[0]) * element_bits(shape->type) + 7) / 8;
    for (uint32_t i = 1; i < shape->rank; i++)
        bytes += (unsigned __int128)(shape->sizes[i] - 1) * shape->strides_bytes[i - 1];
    return bytes < BOUNDLESS_BYTES ? (uint64_t)bytes : BOUNDLESS_BYTES;
}

/* Resolving a stack takes longer than many launches, and a library makes its maps anew for each. */
static bool is_vendors(gs_stack_id stack)
{
    static _Atomic gs_stack_id known[REMEMBERED_STACKS];
    _Atomic gs_stack_id *place = &known[gs_hash_word(stack) % REMEMBERED_STACKS];
    if (stack && *place == stack)
        return true;
    gs_arena arena = {0};
    bool answer = gs_is_vendors_call(gs_stack_resolve(stack, &arena));
    gs_arena_release(&arena);
    if (answer)
        *place = stack;
    return answer;
}

static void report(gs_error_event error, const known_map *map, const gs_object *object)
{
    gs_stack_id stack = gs_stack_capture();
    error.kind = object->is_freed ? GS_USE_AFTER_FREE : GS_OUT_OF_BOUNDS;
    error.space = GS_SPACE_GLOBAL;
    error.size_bytes = map->extent_bytes < BOUNDLESS_BYTES ? map->extent_bytes : 0;
    error.count = 1;
    error.has_address = true;
    error.address = map->address;
    if (!is_vendors(stack))
        gs_send_object_error(error, object, stack);
}

static void check_and_remember(const char *call, const CUtensorMap *map, uint64_t address, uint64_t extent_bytes)
{
    known_map known = {fingerprint_of(map), address, extent_bytes};
    gs_mutex_lock(&lock);
    known_maps[known.fingerprint % REMEMBERED_MAPS] = known;
    gs_mutex_unlock(&lock);
    gs_tensor_maps_exist = true;

    gs_object object;
    if (extent_bytes == BOUNDLESS_BYTES || gs_sender_settings()->skip_host_calls || !gs_objects_find(address, &object))
        return;
    uint64_t start;
    uint64_t end;
    gs_objects_extent(&object, &start, &end);
    /* More may be mapped before the map is used. */
    gs_reservations_find(address, &start, &end);
    if (extent_bytes > end - address)
        report((gs_error_event){.call = call, .note = "the tensor map's sizes and strides reach that far"}, &known,
               &object);
}

void gs_tensor_maps_note(const char *call, const CUtensorMap *map, uint64_t address, const gs_tensor_shape *shape)
{
    check_and_remember(call, map, address, extent_of(shape));
}

void gs_tensor_maps_note_move(const CUtensorMap *before, const CUtensorMap *after, uint64_t address)
{
    known_map known;
    check_and_remember("cuTensorMapReplaceAddress", after, address,
                       recall(before, &known) ? known.extent_bytes : BOUNDLESS_BYTES);
}

static const char *parameter_bytes(const gs_launch *launch, const gs_plan *plan, size_t index)
{
    return launch->parameters ? launch->parameters[index]
                              : gs_driver_argument_buffer(launch->extra) + plan->parameters.items[index].offset;
}

void gs_tensor_maps_check_launch(const gs_launch *launch, const char *kernel, const gs_plan *plan)
{
    for (size_t i = 0; i < plan->parameters.count; i++) {
        for (size_t at = 0; at + sizeof(CUtensorMap) <= plan->parameters.items[i].size_bytes; at += MAP_ALIGNMENT) {
            known_map known;
            gs_object freed;
            if (recall(parameter_bytes(launch, plan, i) + at, &known) && known.extent_bytes < BOUNDLESS_BYTES &&
                gs_objects_find_surely_freed(known.address, &freed))
                report((gs_error_event){.kernel = kernel,
                                        .object.argument = (uint32_t)i + 1,
                                        .note = "the kernel is given a tensor map of this object"},
                       &known, &freed);
        }
    }
}
