/* The checks, which are inlined at every access. They follow judge.cl in a rewritten source.
 * Callers rely on arguments being evaluated from left to right, as every compiler that is made from clang does. */

/* Passed down to every function. A kernel leaves out the sinks that it cannot need. */
typedef struct {
    global uchar *report;
    ulong who;
    local uchar *local_sink;
    private ulong16 *private_sink;
    private const gpusan_frame *frame;
    uint mode;
    int is_sure; /* a test ahead of a loop has covered this access, or all those of this call */
} gpusan_state;

#define GPUSAN_ID(axis) ((ulong)get_group_id(axis) << 32 | get_local_id(axis))
#define GPUSAN_IS_READ(site) (((site) & ((1 << GPUSAN_ACCESS_BITS) - 1)) == GPUSAN_READ)

GPUSAN_INLINE gpusan_bounds gpusan_argument(ulong pointer, gpusan_bounds given)
{
    return gpusan_object(pointer - given.base, given.size, given.tag);
}

/* The first work-item of a group lists the kernel's arguments for all. */
GPUSAN_INLINE int gpusan_is_first(void)
{
    return !(get_local_id(0) | get_local_id(1) | get_local_id(2));
}

/* A CPU runs the first work-item first, and a barrier would make PoCL interleave the rounds of their loops. */
GPUSAN_INLINE void gpusan_await_first(void)
{
#if !GPUSAN_IS_ON_HOST
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
}

#define GPUSAN_LOST_TAG (GPUSAN_SEARCH | GPUSAN_IN_GLOBAL << GPUSAN_SPACE_SHIFT)

GPUSAN_INLINE gpusan_state gpusan_sure_if(int is_sure, gpusan_state state)
{
    state.is_sure |= is_sure;
    return state;
}

GPUSAN_INLINE int gpusan_holds(gpusan_bounds bounds, ulong address, ulong bytes)
{
    return address - bounds.base < (bounds.size >= bytes ? bounds.size - bytes + 1 : 0);
}

/* A loop's test may read what the loop never gets to, so the bounds must be those of real memory. */
GPUSAN_INLINE int gpusan_can_load(gpusan_bounds bounds, ulong address, ulong bytes)
{
    uint origin = GPUSAN_ORIGIN(bounds.tag);
    int is_object = origin == GPUSAN_ARGUMENT || origin == GPUSAN_VARIABLE ||
                    bounds.tag == (GPUSAN_LOST_TAG | GPUSAN_IS_FOUND);
    return is_object && !(bounds.size >> 62) && address % bytes == 0 && gpusan_holds(bounds, address, bytes);
}

#define GPUSAN_LOAD(space, type, address)                                                                              \
    ({ typedef type __attribute__((may_alias)) gpusan_type; *(space const gpusan_type *)(size_t)(address); })

/* Returns the start, and the length with `is_object` below it. `pure` lets the compiler move work out of the caller's
 * loops. A GPU's buffers are in no map, so the list of arguments is tried first. */
GPUSAN_SELDOM __attribute__((pure)) ulong2 gpusan_place_of(global uchar *report, private const gpusan_frame *frame,
                                                           ulong address)
{
    for (private const gpusan_frame *next = frame; next; next = next->outer)
        _Pragma("unroll 1") for (uint i = 0; !next->objects && i < next->count; i++)
            if (address - next->shared_objects[i].base < next->shared_objects[i].size)
                return (ulong2)(next->shared_objects[i].base, next->shared_objects[i].size << 1 | 1);
    volatile gpusan_place place;
    gpusan_look_up(&place, report, frame, address);
    ulong start = place.start, end = place.end;
    return (ulong2)(start, start < end && end - start < 1UL << 63 ? (end - start) << 1 | place.is_object : 0);
}

GPUSAN_INLINE gpusan_bounds gpusan_mapped(global const gpusan_extent *map, ulong granule)
{
    global const gpusan_extent *entry = map + granule % GPUSAN_MAP_ENTRIES;
    return gpusan_object(entry->base, entry->size, GPUSAN_LOST_TAG | GPUSAN_IS_FOUND);
}

/* The bounds of the place that holds the address. `last` is an earlier answer, or empty. */
GPUSAN_INLINE gpusan_bounds gpusan_bounds_at(ulong address, gpusan_bounds last, gpusan_state state)
{
    global const gpusan_table *table = GPUSAN_TABLE(state.report);
    gpusan_bounds found = gpusan_mapped(table->fine_map, address >> GPUSAN_LEAST_GRANULE_BITS);
    if (__builtin_expect(address - found.base < found.size, 1))
        return found;
    if (GPUSAN_ORIGIN(last.tag) == GPUSAN_SEARCH && address - last.base < last.size)
        return last;
    found = gpusan_mapped(table->coarse_map, address >> GPUSAN_COARSE_GRANULE_BITS);
    if (__builtin_expect(address - found.base < found.size, 1))
        return found;
    ulong2 place = gpusan_place_of(state.report, state.frame, address);
    return gpusan_object(place.x, place.y >> 1, GPUSAN_LOST_TAG | (place.y & 1 ? GPUSAN_IS_FOUND : 0));
}

/* Gives a lost pointer the bounds of the place that it points to. After a loop's test, any that it has will do. */
GPUSAN_INLINE global void *gpusan_find(const volatile global void *pointer, private gpusan_bounds *bounds,
                                       gpusan_state state)
{
    if (!state.is_sure || GPUSAN_ORIGIN(bounds->tag) != GPUSAN_SEARCH)
        *bounds = gpusan_bounds_at((size_t)pointer, *bounds, state);
    return (global void *)pointer;
}

GPUSAN_INLINE int gpusan_verdict(ulong address, ulong bytes, gpusan_bounds bounds, uint site, gpusan_state state)
{
    if (state.is_sure || __builtin_expect(gpusan_holds(bounds, address, bytes), 1))
        return gpusan_go_ahead;
    return gpusan_judge(state.report, state.who, state.mode, state.frame, site, bounds.base, bounds.size, bounds.tag,
                        address - bounds.base, bytes, GPUSAN_ID(0), GPUSAN_ID(1), GPUSAN_ID(2));
}

GPUSAN_INLINE ulong2 gpusan_part(ulong address, ulong bytes, gpusan_bounds bounds, uint site, gpusan_state state)
{
    return gpusan_live_part(state.report, state.mode, state.frame, site, bounds.base, bounds.size, bounds.tag, address,
                            bytes);
}

/* Checks the bytes from `first` on, at `skip` bytes past the pointer. Returns that place, or one that does no harm.
 * An access that lies partly in live memory goes ahead, since programs make use of that part. */
#define GPUSAN_CHECKER(space, room, harmless)                                                                          \
    GPUSAN_INLINE space uchar *gpusan_at_##space(long skip, const volatile space void *pointer, ulong first,           \
                                                 ulong bytes, gpusan_bounds bounds, uint site, gpusan_state state)     \
    {                                                                                                                  \
        space uchar *at = (space uchar *)pointer + skip;                                                               \
        if (gpusan_verdict((size_t)at + first, bytes, bounds, site, state) == gpusan_defuse &&                         \
            first + bytes <= (room))                                                                                   \
            return (space uchar *)(harmless);                                                                          \
        return at;                                                                                                     \
    }

#define GPUSAN_SINK (state.report + (GPUSAN_IS_READ(site) ? GPUSAN_ZEROS_OFFSET : GPUSAN_SINK_OFFSET))
#define GPUSAN_PRIVATE_SINK (*state.private_sink = 0, state.private_sink)
GPUSAN_CHECKER(global, GPUSAN_SINK_BYTES, GPUSAN_SINK)
GPUSAN_CHECKER(local, GPUSAN_VECTOR_BYTES, state.local_sink)
GPUSAN_CHECKER(private, GPUSAN_VECTOR_BYTES, GPUSAN_PRIVATE_SINK)
GPUSAN_CHECKER(constant, GPUSAN_ORIGIN(bounds.tag) == GPUSAN_NOTHING ? 0 : bounds.size,
               at - (long)((size_t)at - gpusan_unwatched(bounds.base, 0, bounds.tag).base))
#ifdef GPUSAN_GENERIC
GPUSAN_CHECKER(generic, GPUSAN_SINK_BYTES, GPUSAN_SINK)
#endif

/* What lies beside a variable is not what lay there in the program's own kernel, and may be gpusan's. So a store that
 * is partly inside goes to the sink, and gpusan_finish_SPACE then copies the live bytes from the value. */
typedef struct {
    ulong address;
    uint start, end;
} gpusan_rest;

#define GPUSAN_SPLITTER(space, sink)                                                                                   \
    GPUSAN_INLINE space uchar *gpusan_split_##space(private gpusan_rest *rest, long skip,                              \
                                                    const volatile space void *pointer, ulong first, ulong bytes,      \
                                                    gpusan_bounds bounds, uint site, gpusan_state state)               \
    {                                                                                                                  \
        space uchar *at = (space uchar *)pointer + skip;                                                               \
        int verdict = gpusan_verdict((size_t)at, bytes, bounds, site, state);                                          \
        if (verdict == gpusan_keep_part) {                                                                             \
            ulong2 part = gpusan_part((size_t)at, bytes, bounds, site, state);                                         \
            rest->address = (size_t)at;                                                                                \
            rest->start = part.x;                                                                                      \
            rest->end = part.y;                                                                                        \
        }                                                                                                              \
        return verdict == gpusan_go_ahead ? at : (space uchar *)(sink);                                                \
    }                                                                                                                  \
    GPUSAN_SELDOM void gpusan_finish_##space(ulong address, uint start, uint end, private const uchar *value)          \
    {                                                                                                                  \
        for (uint i = start; i < end; i++)                                                                             \
            *(space uchar *)(size_t)(address + i) = value[i];                                                          \
    }
GPUSAN_SPLITTER(local, state.local_sink)
GPUSAN_SPLITTER(private, GPUSAN_PRIVATE_SINK)

/* Checks an index into an object that is known by its size alone, so that no other can be found from it. */
GPUSAN_INLINE long gpusan_index(long index, ulong item_bytes, ulong size, ulong tag, uint site, gpusan_state state)
{
    site |= GPUSAN_HAS_NO_ADDRESS;
    return gpusan_verdict(index * item_bytes, item_bytes, gpusan_object(0, size, tag), site, state) ? 0 : index;
}

/* Checks one end of a copy of `count` items that start `stride` items apart. Returns the first of the items that may
 * be copied, and the one after the last. */
GPUSAN_INLINE ulong2 gpusan_items(ulong address, ulong count, ulong stride, ulong item_bytes, gpusan_bounds bounds,
                                  uint site, gpusan_state state)
{
    int is_huge = count >> 40 || stride >> 40 || (count >> 16 && stride >> 16);
    ulong bytes = !count ? 0 : is_huge ? 1UL << 62 : ((count - 1) * stride + 1) * item_bytes;
    int verdict = gpusan_verdict(address, bytes, bounds, site, state);
    if (verdict != gpusan_keep_part)
        return (ulong2)(0, verdict == gpusan_defuse ? 0 : count);
    ulong2 part = gpusan_part(address, bytes, bounds, site, state);
    if (!stride || part.y < item_bytes)
        return (ulong2)(0);
    ulong step = (stride >> 40 ? 1UL << 40 : stride) * item_bytes;
    return (ulong2)((part.x + step - 1) / step, (part.y - item_bytes) / step + 1);
}

/* The first item and the count that both ends allow. */
GPUSAN_INLINE ulong2 gpusan_common_items(ulong2 to, ulong2 from)
{
    ulong first = to.x > from.x ? to.x : from.x, end = to.y < from.y ? to.y : from.y;
    return first < end ? (ulong2)(first, end - first) : (ulong2)(0);
}

/* From the host, because PoCL lacks get_image_width for some kinds of image. An axis of length 0 is not checked. */
GPUSAN_INLINE int4 gpusan_lengths(gpusan_bounds image, int axes)
{
    return (int4)((int)image.base, axes > 1 ? (int)(image.base >> 32) : 0,
                  axes > 2 ? (int)(image.size >> GPUSAN_DEPTH_SHIFT) : 0, 0);
}

GPUSAN_INLINE int gpusan_in_image(int4 at, int4 lengths, gpusan_bounds image, uint site, gpusan_state state)
{
    int axis = lengths.x && (uint)at.x >= (uint)lengths.x   ? 0
               : lengths.y && (uint)at.y >= (uint)lengths.y ? 1
               : lengths.z && (uint)at.z >= (uint)lengths.z ? 2
                                                            : 3;
    if (__builtin_expect(axis == 3, 1))
        return 1;
    gpusan_note_pixel(state.report, state.who, site, image.size,
                      axis == 0 ? lengths.x : axis == 1 ? lengths.y : lengths.z, image.tag,
                      (long)(axis == 0 ? at.x : axis == 1 ? at.y : at.z), axis, GPUSAN_ID(0), GPUSAN_ID(1),
                      GPUSAN_ID(2));
    return (site & GPUSAN_SUPPRESSED) != 0;
}

/* The far edge itself counts as inside. */
GPUSAN_INLINE int4 gpusan_pixel_at(float4 at, int4 lengths, gpusan_bounds sampler)
{
    float4 edges = convert_float4(lengths);
    at = sampler.size == GPUSAN_NORMALISED ? at * edges : at;
    return convert_int4_sat_rtn(at) + (at == edges);
}
