/* What every rewritten source starts with, after the constants of abi.h: the types, and what happens to an access that
 * has failed its check. prelude.cl follows. Both must pass for OpenCL C 1.1. */

/* Some drivers count warnings on the program's standard error, even after -w. */
#pragma clang diagnostic ignored "-Weverything"

#ifndef GPUSAN_IS_ON_HOST
#define GPUSAN_IS_ON_HOST 0
#endif

typedef struct {
    ulong base, size, tag;
} gpusan_bounds;

typedef struct {
    uint key, is_ready, count, site;
    ulong who;
    gpusan_bounds object, hit;
    ulong offset, bytes, x, y, z;
} gpusan_record;

/* Where a pointer that may be biased has been used in this launch, and its first access to another object. */
typedef struct {
    uint state, hint;
    gpusan_record stray;
} gpusan_usage;

/* The objects of a function, and then those of its callers. */
typedef struct gpusan_frame {
    private const struct gpusan_frame *outer;
    private const gpusan_bounds *objects;
    uint count;
} gpusan_frame;

#define GPUSAN_INLINE GPUSAN_LINKAGE __attribute__((always_inline))
#define GPUSAN_SELDOM GPUSAN_LINKAGE __attribute__((noinline))
#define GPUSAN_ORIGIN(tag) ((uint)(tag) & GPUSAN_ORIGIN_MASK)
#define GPUSAN_SPACE(tag) ((uchar)(tag) >> GPUSAN_SPACE_SHIFT)
#define GPUSAN_IS_IN_BUFFER(tag) (GPUSAN_SPACE(tag) == GPUSAN_IN_GLOBAL || GPUSAN_SPACE(tag) == GPUSAN_IN_CONSTANT)
#define GPUSAN_INDEX(tag) ((uint)(tag) >> GPUSAN_INDEX_SHIFT & GPUSAN_INDEX_MASK)
#define GPUSAN_USAGE(report, key)                                                                                      \
    ((volatile global gpusan_usage *)(report + GPUSAN_USAGES_OFFSET) + (key) % GPUSAN_USAGE_COUNT)

GPUSAN_INLINE gpusan_bounds gpusan_object(ulong base, ulong size, ulong tag)
{
    gpusan_bounds made;
    made.base = base;
    made.size = size;
    made.tag = tag;
    return made;
}

#ifdef GPUSAN_GENERIC
/* The same byte may have another address in the generic space. */
#define GPUSAN_CONVERTER(space)                                                                                        \
    GPUSAN_INLINE gpusan_bounds gpusan_from_##space(gpusan_bounds bounds)                                              \
    {                                                                                                                  \
        if (GPUSAN_ORIGIN(bounds.tag) <= GPUSAN_SEARCH || GPUSAN_ORIGIN(bounds.tag) == GPUSAN_NOTHING)                 \
            return gpusan_object(0, 1UL << 63, GPUSAN_UNKNOWN);                                                        \
        generic uchar *inside = (space uchar *)(size_t)(bounds.base + 1);                                              \
        return gpusan_object((size_t)inside - 1, bounds.size, bounds.tag);                                             \
    }
GPUSAN_CONVERTER(global)
GPUSAN_CONVERTER(local)
GPUSAN_CONVERTER(private)
#endif

GPUSAN_SELDOM void gpusan_note(global uchar *report, private const gpusan_record *fault)
{
    volatile global gpusan_record *records = (volatile global gpusan_record *)report;
    uint object = (uint)fault->object.tag & ~(uint)(GPUSAN_MAY_BE_BIASED | GPUSAN_IS_WATCHED);
    ulong place = (ulong)fault->site << 32 | (fault->hit.size ? object | GPUSAN_MAY_BE_BIASED : object);
    ulong mixed = ((fault->who >> 16) * 0x9e3779b97f4a7c15UL ^ place) * 0xbf58476d1ce4e5b9UL;
    uint key = (uint)((mixed ^ mixed >> 29) * 0x94d049bb133111ebUL >> 32) | 1;
    for (uint step = 0; step < GPUSAN_RECORD_COUNT - 1; step++) {
        volatile global gpusan_record *record = records + 1 + (key / 2 + step) % (GPUSAN_RECORD_COUNT - 1);
        uint found = record->key;
        if (!found)
            found = atomic_cmpxchg(&record->key, 0u, key);
        if (!found) {
            record->site = fault->site;
            record->who = fault->who;
            record->object = fault->object;
            record->hit = fault->hit;
            record->offset = fault->offset;
            record->bytes = fault->bytes;
            record->x = fault->x;
            record->y = fault->y;
            record->z = fault->z;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            record->is_ready = 1;
        }
        if (!found || found == key) {
            atomic_inc(&record->count);
            return;
        }
    }
    atomic_inc(&records->count);
}

/* The work-item's ids are passed in, because PoCL would inline a function that asks for them at every site. */
GPUSAN_SELDOM void gpusan_note_pixel(global uchar *report, ulong who, uint site, ulong image_bytes, ulong length,
                                     ulong tag, ulong coordinate, ulong axis, ulong x, ulong y, ulong z)
{
    gpusan_record fault = {0, 0, 0, site, who, {image_bytes, length, tag}, {0, 0, 0}, coordinate, axis, x, y, z};
    gpusan_note(report, &fault);
}

/* An access went ahead that could not be told from a faulty one. */
GPUSAN_INLINE void gpusan_note_doubt(global uchar *report)
{
    ((volatile global gpusan_record *)report)->site = 1;
}

/* How an access lies to an object. */
enum { gpusan_far, gpusan_in_zone, gpusan_partly_inside, gpusan_inside };

GPUSAN_INLINE int gpusan_fit(gpusan_bounds object, ulong address, ulong bytes)
{
    ulong offset = address - object.base;
    if (!object.size || GPUSAN_ORIGIN(object.tag) <= GPUSAN_SEARCH || GPUSAN_ORIGIN(object.tag) == GPUSAN_NOTHING)
        return gpusan_far;
    if (object.size >= bytes && offset <= object.size - bytes)
        return gpusan_inside;
    if (offset < object.size || -offset < bytes)
        return gpusan_partly_inside;
    int is_near = offset + GPUSAN_ZONE_BYTES < object.size + 2 * GPUSAN_ZONE_BYTES;
    return is_near && (object.tag & GPUSAN_HAS_ZONES) ? gpusan_in_zone : gpusan_far;
}

/* The bounds as the site's pointer would have them, or none if that cannot reach the object. */
GPUSAN_INLINE gpusan_bounds gpusan_as_seen(gpusan_bounds object, uint site, ulong tag)
{
    uint space = GPUSAN_SPACE(object.tag);
#ifdef GPUSAN_GENERIC
    if (site & GPUSAN_IS_GENERIC && space != GPUSAN_IN_CONSTANT)
        return space == GPUSAN_IN_GLOBAL  ? gpusan_from_global(object)
               : space == GPUSAN_IN_LOCAL ? gpusan_from_local(object)
                                          : gpusan_from_private(object);
#endif
    int is_seen = space == GPUSAN_SPACE(tag) || (GPUSAN_IS_IN_BUFFER(object.tag) && GPUSAN_IS_IN_BUFFER(tag));
    return is_seen ? object : gpusan_object(0, 0, 0);
}

/* Finds the live object that fits the access best. The host's table is searched only if `own` allows for it. */
GPUSAN_INLINE gpusan_bounds gpusan_nearest(global uchar *report, uint mode, private const gpusan_frame *frame,
                                           uint site, gpusan_bounds own, ulong address, ulong bytes)
{
    gpusan_bounds best = gpusan_object(0, 0, 0);
    int best_fit = gpusan_far;
    for (frame = mode & GPUSAN_LISTS_OBJECTS ? frame : 0; frame; frame = frame->outer) {
        for (uint i = 0; i < frame->count; i++) {
            gpusan_bounds object = gpusan_as_seen(frame->objects[i], site, own.tag);
            int fit = gpusan_fit(object, address, bytes);
            if (fit == gpusan_inside)
                return object;
            if (fit > best_fit)
                best = object, best_fit = fit;
        }
    }
    /* Every access through a lost pointer comes here, and goes ahead whatever the table says. */
    int is_lost = GPUSAN_ORIGIN(own.tag) == GPUSAN_SEARCH && !(own.tag & GPUSAN_MAY_BE_BIASED);
    if (is_lost || !(GPUSAN_IS_IN_BUFFER(own.tag) || site & GPUSAN_IS_GENERIC))
        return best;
    volatile global ulong *count = (volatile global ulong *)(report + GPUSAN_TABLE_OFFSET);
    global const gpusan_bounds *table = (global const gpusan_bounds *)(count + 1);
    /* The search starts where the last one for this argument ended. */
    volatile global uint *hint = &GPUSAN_USAGE(report, GPUSAN_INDEX(own.tag))->hint;
    for (uint step = 0, steps = *count, i = *hint; step < steps; step++, i++) {
        i = i < steps ? i : 0;
        gpusan_bounds object = site & GPUSAN_IS_GENERIC ? gpusan_as_seen(table[i], site, own.tag) : table[i];
        /* A block whose free is enqueued is still in the table. */
        int is_freed = GPUSAN_ORIGIN(own.tag) == GPUSAN_FREED && object.base == own.base;
        int fit = is_freed ? gpusan_far : gpusan_fit(object, address, bytes);
        if (fit == gpusan_inside && step)
            *hint = i;
        if (fit == gpusan_inside)
            return object;
        if (fit > best_fit)
            best = object, best_fit = fit;
    }
    return best;
}

/* Whether an address that is near no known object could be in memory that gpusan does not know. */
GPUSAN_INLINE int gpusan_may_be_live(uint mode, ulong tag, ulong address)
{
    if (GPUSAN_SPACE(tag) != GPUSAN_IN_GLOBAL || address >> 57 || address < GPUSAN_NULL_PAGE_BYTES)
        return 0;
    if (GPUSAN_ORIGIN(tag) == GPUSAN_NOTHING)
        return address >> 32 && (GPUSAN_IS_ON_HOST || mode & GPUSAN_HAS_UNKNOWN_MEMORY);
    return mode & GPUSAN_HAS_UNKNOWN_MEMORY && GPUSAN_ORIGIN(tag) != GPUSAN_FREED;
}

/* The state of a usage is the key of the launch and argument, a hash of the first other object, and these. */
enum { gpusan_used_own = 1, gpusan_used_other = 2, gpusan_has_stray = 4, gpusan_hash_shift = 4 };

/* Adds the bits unless the flag among them is set, and returns what was there. Another key's bits count for nothing. */
GPUSAN_INLINE uint gpusan_mark(volatile global uint *state, uint key, uint flag, uint bits)
{
    for (uint seen = *state;;) {
        uint before = seen >> GPUSAN_SERIAL_SHIFT == key ? seen & ((1 << GPUSAN_SERIAL_SHIFT) - 1) : 0;
        uint after = key << GPUSAN_SERIAL_SHIFT | before | flag | bits;
        uint found = before & flag ? seen : atomic_cmpxchg(state, seen, after);
        if (found == seen)
            return before;
        seen = found;
    }
}

/* A biased pointer is used in one object alone. So an access outside the object that an argument points into is held
 * back until a second object is used, and is then noted by whichever work-item finds that out. */
GPUSAN_SELDOM void gpusan_note_use(global uchar *report, uint mode, private const gpusan_record *use)
{
    uint key = ((mode >> GPUSAN_SERIAL_SHIFT) + GPUSAN_INDEX(use->object.tag)) & (~0u >> GPUSAN_SERIAL_SHIFT);
    volatile global gpusan_usage *usage = GPUSAN_USAGE(report, key);
    if (!use->hit.size) {
        uint before = gpusan_mark(&usage->state, key, gpusan_used_own, 0);
        if ((before & (gpusan_used_own | gpusan_has_stray)) == gpusan_has_stray) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            gpusan_record stray = usage->stray;
            gpusan_note(report, &stray);
        }
        return;
    }
    uint hash = use->hit.base * 0x9e3779b97f4a7c15UL >> (64 - GPUSAN_SERIAL_SHIFT + gpusan_hash_shift);
    uint before = gpusan_mark(&usage->state, key, gpusan_used_other, hash << gpusan_hash_shift);
    if (!(before & gpusan_used_other)) {
        usage->stray = *use;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        before = gpusan_mark(&usage->state, key, gpusan_has_stray, 0);
    }
    if (before & gpusan_used_own || before >> gpusan_hash_shift != hash)
        gpusan_note(report, use);
}

/* Whether the pointer is not bound to the object that its bounds name, so that it may be used in any. */
GPUSAN_INLINE int gpusan_may_use_any(uint site, ulong tag, ulong address)
{
    if (GPUSAN_ORIGIN(tag) == GPUSAN_NOTHING)
        return GPUSAN_SPACE(tag) == GPUSAN_IN_GLOBAL || address >> 32;
    return GPUSAN_ORIGIN(tag) == GPUSAN_SEARCH || site & GPUSAN_IS_MOVED;
}

GPUSAN_INLINE gpusan_bounds gpusan_unwatched(ulong base, ulong size, ulong tag)
{
    return gpusan_object(tag & GPUSAN_IS_WATCHED ? base ^ 1UL << 63 : base, size, tag);
}

enum { gpusan_go_ahead, gpusan_defuse, gpusan_keep_part };

/* Reports the access if it is faulty, and says what becomes of it. Whatever lands in live memory goes ahead. */
GPUSAN_SELDOM int gpusan_judge(global uchar *report, ulong who, uint mode, private const gpusan_frame *frame, uint site,
                               ulong base, ulong size, ulong tag, ulong offset, ulong bytes, ulong x, ulong y, ulong z)
{
    if (GPUSAN_ORIGIN(tag) == GPUSAN_UNKNOWN || !bytes)
        return gpusan_go_ahead;
    ulong address = base + offset;
    gpusan_bounds own = gpusan_unwatched(base, size, tag);
    gpusan_bounds hit = gpusan_object(0, 0, 0);
    int fit = gpusan_fit(own, address, bytes);
    int may_hit = fit == gpusan_far || (fit == gpusan_partly_inside && !(tag & GPUSAN_HAS_ZONES));
    if (may_hit && !(site & GPUSAN_HAS_NO_ADDRESS))
        hit = gpusan_nearest(report, mode, frame, site, own, address, bytes);
    int hit_fit = gpusan_fit(hit, address, bytes);
    int is_free = gpusan_may_use_any(site, tag, address);
    if (hit_fit == gpusan_inside && (is_free || mode & GPUSAN_ALLOWS_CROSS_OBJECT))
        return gpusan_go_ahead;
    int is_lost = GPUSAN_ORIGIN(tag) == GPUSAN_SEARCH || site & GPUSAN_IS_LOST;
    int is_far = fit == gpusan_far && hit_fit == gpusan_far;
    if (is_far && is_lost)
        return gpusan_go_ahead;
    int may_be_live = is_far && gpusan_may_be_live(mode, tag, address);
    int may_be_biased = tag & GPUSAN_MAY_BE_BIASED && fit == gpusan_far;
    if ((may_be_live && (is_free || may_be_biased || mode & GPUSAN_ALLOWS_CROSS_OBJECT)) ||
        (may_be_biased && hit_fit == gpusan_inside && !(tag & GPUSAN_IS_WATCHED))) {
        gpusan_note_doubt(report);
        return gpusan_go_ahead;
    }
    if (hit_fit > fit && hit_fit != gpusan_inside && (is_free || may_be_biased))
        own = hit;
    /* The host names an object that holds the access, and excuses the damage to the zone of one that holds a part. */
    if (hit_fit < gpusan_partly_inside)
        hit = gpusan_object(0, 0, 0);
    gpusan_record fault = {0, 0, 0, site, who, own, hit, address - own.base, bytes, x, y, z};
    if (fit == gpusan_inside || (may_be_biased && hit_fit == gpusan_inside))
        gpusan_note_use(report, mode, &fault);
    else
        gpusan_note(report, &fault);
    fit = fit > hit_fit ? fit : hit_fit;
    if (fit == gpusan_inside || may_be_live || site & GPUSAN_SUPPRESSED)
        return gpusan_go_ahead;
    return fit == gpusan_partly_inside ? gpusan_keep_part : gpusan_defuse;
}

/* For an access that gpusan_judge has kept a part of: where that part starts and ends, counted from the address. */
GPUSAN_SELDOM ulong2 gpusan_live_part(global uchar *report, uint mode, private const gpusan_frame *frame, uint site,
                                      ulong base, ulong size, ulong tag, ulong address, ulong bytes)
{
    gpusan_bounds own = gpusan_unwatched(base, size, tag);
    gpusan_bounds first = own;
    if (gpusan_fit(own, address, bytes) < gpusan_partly_inside)
        first = gpusan_nearest(report, mode, frame, site, own, address, bytes);
    ulong2 part = (ulong2)(first.base, first.base + first.size) - address;
    /* Live memory may go on in a neighbour, or in the parent of a sub-buffer. */
    while ((long)part.x > 0) {
        gpusan_bounds next = gpusan_nearest(report, mode, frame, site, own, address + part.x - 1, 1);
        if (gpusan_fit(next, address + part.x - 1, 1) != gpusan_inside)
            break;
        part.x = next.base - address;
    }
    while (part.y < bytes) {
        gpusan_bounds next = gpusan_nearest(report, mode, frame, site, own, address + part.y, 1);
        if (gpusan_fit(next, address + part.y, 1) != gpusan_inside)
            break;
        part.y = next.base + next.size - address;
    }
    return (ulong2)((long)part.x > 0 ? part.x : 0, part.y < bytes ? part.y : bytes);
}

