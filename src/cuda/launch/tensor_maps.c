#include "cuda/launch/tensor_maps.h"

#include <string.h>

#include "base/hash.h"
#include "cuda/bounds/arguments.h"
#include "cuda/bounds/crossings.h"
#include "cuda/driver/vendors.h"
#include "cuda/objects/suballocations.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

enum { REMEMBERED_MAPS = 4096, REMEMBERED_STACKS = 1024, MAP_ALIGNMENT = 64 };

/* No GPU has this much memory. Libraries state such sizes on purpose, to do their own clipping. */
#define BOUNDLESS_BYTES (UINT64_C(1) << 38)

typedef struct {
    uint64_t fingerprint;
    uint64_t address, extent_bytes;
    bool moves_boxes; /* else its copies cannot be checked */
} known_map;

static atomic_bool maps_exist;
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

/* A freed object has a size of 0. Returns false for an address that names no object. */
static bool find_bounds(uint64_t address, gs_bounds *bounds)
{
    gs_object object;
    if (!gs_objects_find(address, &object) && !gs_objects_find_surely_freed(address, &object))
        return false;
    if (gs_argument_resolve(address, true, bounds) != GS_ARGUMENT_RESOLVED || gs_bounds_are_unknown(bounds))
        return false;
    /* No copy reaches below the address, so it is no end pointer. More may be mapped before the map is used. */
    if (gs_suballocations_find_any(address, &object))
        *bounds = (gs_bounds){address, object.base, object.is_freed ? 0 : object.size_bytes};
    else
        gs_argument_allow_growth(bounds);
    return true;
}

static bool reaches_outside(const known_map *map, gs_bounds *bounds)
{
    return find_bounds(map->address, bounds) && map->address - bounds->base + map->extent_bytes > bounds->size_bytes;
}

static void remember(const CUtensorMap *map, known_map known)
{
    static atomic_bool gap_is_sent;
    known.fingerprint = fingerprint_of(map);
    gs_mutex_lock(&lock);
    known_maps[known.fingerprint % REMEMBERED_MAPS] = known;
    gs_mutex_unlock(&lock);
    maps_exist = true;

    gs_bounds bounds;
    if (!gap_is_sent && reaches_outside(&known, &bounds) && !is_vendors(gs_stack_capture()))
        gs_send_gap_once(&gap_is_sent,
                         (gs_gap_event){.reason = "a tensor map reaches outside its object, and its copies are checked "
                                                  "only in kernels that have PTX, and take it as an argument or "
                                                  "acquire it",
                                        .way = GS_WAY_CHECKED});
}

/* Whether its copies move whole boxes of whole bytes. */
static bool moves_boxes(const gs_tensor_shape *shape)
{
    bool answer = shape->box && !shape->is_interleaved && element_bits(shape->type) % 8 == 0;
    for (uint32_t i = 0; answer && i < shape->rank; i++)
        answer = shape->steps[i] == 1;
    return answer;
}

void gs_tensor_maps_note(const CUtensorMap *map, uint64_t address, const gs_tensor_shape *shape)
{
    remember(map, (known_map){.address = address, .extent_bytes = extent_of(shape), .moves_boxes = moves_boxes(shape)});
}

void gs_tensor_maps_note_move(const CUtensorMap *before, const CUtensorMap *after, uint64_t address)
{
    known_map known;
    if (!recall(before, &known))
        return;
    known.address = address;
    remember(after, known);
}

void gs_tensor_maps_note_unchecked(const char *kernel)
{
    gs_send_gap_about_kernel((gs_gap_event){.subject = kernel,
                                            .reason = "a kernel was given a tensor map that overruns or outlives its "
                                                      "object, and the copies through it were not checked",
                                            .way = GS_WAY_CHECKED});
}

static gs_tensor_limits limits_of(const void *bytes, gs_bounds bounds)
{
    gs_tensor_limits limits = {.base = bounds.base, .size_bytes = bounds.size_bytes};
    limits.tag = gs_is_loose(&bounds) ? GS_LOOSE_TAG : 0;
    uint64_t words[GS_TENSOR_MAP_WORDS];
    memcpy(words, bytes, sizeof words);
    for (size_t i = 0; i < GS_TENSOR_MAP_WORDS; i++)
        limits.hash = limits.hash * GS_TENSOR_HASH_FACTOR + words[i];
    return limits;
}

bool gs_tensor_maps_find_limits(const char *kernel, const gs_plan *plan, void *const *parameters,
                                gs_tensor_limits limits[GS_MAX_TENSOR_LIMITS])
{
    if (!maps_exist || !(plan->copies_tensors || plan->is_machine_code))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < plan->parameters.count; i++) {
        for (size_t at = 0; at + sizeof(CUtensorMap) <= plan->parameters.items[i].size_bytes; at += MAP_ALIGNMENT) {
            const char *bytes = (const char *)parameters[i] + at;
            known_map map;
            gs_bounds bounds;
            if (!recall(bytes, &map) || !reaches_outside(&map, &bounds))
                continue;
            if (plan->is_machine_code || !map.moves_boxes || map.extent_bytes == BOUNDLESS_BYTES ||
                count == GS_MAX_TENSOR_LIMITS)
                gs_tensor_maps_note_unchecked(kernel);
            else
                limits[count++] = limits_of(bytes, bounds);
        }
    }
    if (count)
        memset(limits + count, 0, (GS_MAX_TENSOR_LIMITS - count) * sizeof *limits);
    return count;
}
