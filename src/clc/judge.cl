/* What every rewritten source starts with, after the constants of abi.h: the types, and what happens to an access that
 * has failed its check. prelude.cl follows. Both must pass for OpenCL C 1.1. */

/* Some drivers count warnings on the program's standard error, even after -w. */
#pragma clang diagnostic ignored "-Weverything"

#ifndef GPUSAN_IS_ON_HOST
#define GPUSAN_IS_ON_HOST 0
#endif
#ifndef GPUSAN_IS_LEFT_OUT
#define GPUSAN_IS_LEFT_OUT(index) 0
#endif

typedef struct {
    ulong base, size, tag;
} gpusan_bounds;

typedef struct __attribute__((aligned(16))) {
    ulong base, size;
} gpusan_extent;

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

#define GPUSAN_TABLE_SLOTS (1 << GPUSAN_TABLE_SLOT_BITS)

typedef struct {
    ulong count, granule_sizes;
    gpusan_extent fine_map[GPUSAN_MAP_ENTRIES], coarse_map[GPUSAN_MAP_ENTRIES];
    uint slots[GPUSAN_TABLE_SLOTS];
    gpusan_bounds objects[];
} gpusan_table;

/* The objects of a function, and then those of its callers. A work-group may share the list of a kernel's arguments. */
typedef struct gpusan_frame {
    private const struct gpusan_frame *outer;
    private const gpusan_bounds *objects;
    local const gpusan_bounds *shared_objects;
    uint count;
} gpusan_frame;

/* What lies around an address in global memory: the object that holds it, or else a gap between red zones. */
typedef struct {
    ulong address, start, end; /* the end is not above the start if the address may be in a zone */
    uint block;                /* the entry of an SVM block that holds the address in itself or its zones, or 0 */
    int is_object;
} gpusan_place;

/* An access that is being judged. A GPU gives every work-item of a kernel the registers that its hungriest function
 * needs, even one that never runs. So this stays in memory, and the work is split among small functions. */
typedef struct {
    gpusan_record fault;
    ulong address;
    global uchar *report;
    private const gpusan_frame *frame;
    gpusan_place place;
    uint mode;
    int fit, hit_fit; /* to the pointer's own object, and to the hit */
} gpusan_access;

#define GPUSAN_INLINE GPUSAN_LINKAGE __attribute__((always_inline))
#define GPUSAN_SELDOM GPUSAN_LINKAGE __attribute__((noinline))
#define GPUSAN_ORIGIN(tag) ((uint)(tag) & GPUSAN_ORIGIN_MASK)
#define GPUSAN_SPACE(tag) ((uchar)(tag) >> GPUSAN_SPACE_SHIFT)
#define GPUSAN_IS_IN_BUFFER(tag) (GPUSAN_SPACE(tag) == GPUSAN_IN_GLOBAL || GPUSAN_SPACE(tag) == GPUSAN_IN_CONSTANT)
#define GPUSAN_INDEX(tag) ((uint)(tag) >> GPUSAN_INDEX_SHIFT & GPUSAN_INDEX_MASK)
#define GPUSAN_GRANULE_BYTES (1L << GPUSAN_LEAST_GRANULE_BITS)
#define GPUSAN_TABLE(report) ((global const gpusan_table *)((report) + GPUSAN_TABLE_OFFSET))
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

#define GPUSAN_LISTED(frame, i, field) (frame->objects ? frame->objects[i].field : frame->shared_objects[i].field)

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

/* Word by word, which takes few registers. */
#define GPUSAN_COPY_FROM_WHO(to_space, to, from_space, from)                                                           \
    _Pragma("unroll 1") for (uint i = 2; i < sizeof(gpusan_record) / sizeof(ulong); i++)                               \
        ((volatile to_space ulong *)(to))[i] = ((const volatile from_space ulong *)(from))[i]

GPUSAN_SELDOM void gpusan_note(global uchar *report, private const volatile gpusan_record *fault)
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
            GPUSAN_COPY_FROM_WHO(global, record, private, fault);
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

/* An access outside its object was no error, because of where other objects lie in this launch. */
GPUSAN_INLINE void gpusan_note_excuse(global uchar *report)
{
    if (!((volatile global gpusan_record *)report)->is_ready)
        ((volatile global gpusan_record *)report)->is_ready = 1;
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

/* Returns whether the candidate holds the whole access. Keeps the one that fits best as the hit. */
GPUSAN_SELDOM int gpusan_consider(private volatile gpusan_access *access, ulong base, ulong size, ulong tag)
{
    gpusan_bounds object = gpusan_as_seen(gpusan_object(base, size, tag), access->fault.site, access->fault.object.tag);
    int fit = gpusan_fit(object, access->address, access->fault.bytes);
    /* A block whose free is enqueued is still in the table. */
    int is_freed = GPUSAN_ORIGIN(access->fault.object.tag) == GPUSAN_FREED && object.base == access->fault.object.base;
    if (fit <= access->hit_fit || is_freed)
        return 0;
    access->fault.hit.base = object.base;
    access->fault.hit.size = object.size;
    access->fault.hit.tag = object.tag;
    access->hit_fit = fit;
    return fit == gpusan_inside;
}

GPUSAN_SELDOM void gpusan_search_lists(private volatile gpusan_access *access)
{
    for (private const gpusan_frame *frame = access->frame; frame; frame = frame->outer)
        for (uint i = 0; i < frame->count; i++)
            if (gpusan_consider(access, GPUSAN_LISTED(frame, i, base), GPUSAN_LISTED(frame, i, size),
                                GPUSAN_LISTED(frame, i, tag)))
                return;
}

/* As in abi.h. */
GPUSAN_INLINE uint gpusan_first_slot(ulong address, ulong granule_bytes)
{
    ulong key = (address | (granule_bytes - 1)) >> GPUSAN_LEAST_GRANULE_BITS;
    return key * 0x9e3779b97f4a7c15UL >> (64 - GPUSAN_TABLE_SLOT_BITS);
}

/* Returns whether the object holds the place's address. */
GPUSAN_INLINE int gpusan_narrow(private volatile gpusan_place *place, ulong base, ulong size, uint zone, uint block)
{
    ulong offset = place->address - base;
    if (offset + zone < size + 2 * zone) {
        place->start = base;
        place->end = offset < size ? base + size : base;
        place->block = block;
        return place->is_object = offset < size;
    }
    if ((long)offset >= 0 && base + size + zone > place->start)
        place->start = base + size + zone;
    if ((long)offset < 0 && base - zone < place->end)
        place->end = base - zone;
    return 0;
}

/* Goes through the blocks that are filed under the granules of `key`. */
GPUSAN_SELDOM int gpusan_narrow_by_blocks(private volatile gpusan_place *place, global const gpusan_table *table,
                                          ulong key)
{
    _Pragma("unroll 1") for (ulong sizes = table->granule_sizes; sizes; sizes &= sizes - 1) {
        uint slot = gpusan_first_slot(key, sizes & -sizes);
        _Pragma("unroll 1") for (uint entry; (entry = table->slots[slot]);) {
            ulong size = table->objects[entry].size;
            if (size && gpusan_narrow(place, table->objects[entry].base, size, GPUSAN_ZONE_BYTES, entry))
                return 1;
            slot = (slot + 1) % GPUSAN_TABLE_SLOTS;
        }
    }
    return 0;
}

GPUSAN_SELDOM int gpusan_narrow_by_lists(private volatile gpusan_place *place, private const gpusan_frame *frame)
{
    for (; frame; frame = frame->outer)
        _Pragma("unroll 1") for (uint i = 0; i < frame->count; i++)
            if (gpusan_narrow(place, GPUSAN_LISTED(frame, i, base), GPUSAN_LISTED(frame, i, size),
                              GPUSAN_LISTED(frame, i, tag) & GPUSAN_HAS_ZONES ? GPUSAN_ZONE_BYTES : 0, 0))
                return 1;
    return 0;
}

/* A gap ends with the address's smallest granule, whose zones can also be those of blocks in the next two. */
GPUSAN_INLINE void gpusan_look_up(private volatile gpusan_place *place, global uchar *report,
                                  private const gpusan_frame *frame, ulong address)
{
    place->address = address;
    place->start = address & -GPUSAN_GRANULE_BYTES;
    place->end = (address & -GPUSAN_GRANULE_BYTES) + GPUSAN_GRANULE_BYTES;
    place->block = place->is_object = 0;
    if (gpusan_narrow_by_lists(place, frame))
        return;
    _Pragma("unroll 1") for (int side = 0; side < 3; side++)
        if (gpusan_narrow_by_blocks(place, GPUSAN_TABLE(report),
                                    place->address + ((side + 1) % 3 - 1) * GPUSAN_GRANULE_BYTES))
            return;
}

/* Starts where the last search for this argument ended. */
GPUSAN_SELDOM void gpusan_search_table(private volatile gpusan_access *access)
{
    uint count = GPUSAN_TABLE(access->report)->count;
    uint i = GPUSAN_USAGE(access->report, GPUSAN_INDEX(access->fault.object.tag))->hint;
    for (uint step = 0; step < count; step++, i++) {
        i = i < count ? i : 0;
        global const gpusan_bounds *entry = GPUSAN_TABLE(access->report)->objects + i;
        if (gpusan_consider(access, entry->base, entry->size, entry->tag)) {
            if (step)
                GPUSAN_USAGE(access->report, GPUSAN_INDEX(access->fault.object.tag))->hint = i;
            return;
        }
    }
}

/* Finds the live object that fits the access best. No other object lies in an SVM block or its zones. */
GPUSAN_INLINE void gpusan_find_hit(private volatile gpusan_access *access)
{
    access->hit_fit = gpusan_far;
    gpusan_search_lists(access);
    uint tag = access->fault.object.tag;
    if (access->hit_fit == gpusan_inside || !(GPUSAN_IS_IN_BUFFER(tag) || access->fault.site & GPUSAN_IS_GENERIC))
        return;
    gpusan_look_up(&access->place, access->report, 0, access->address);
    global const gpusan_bounds *block = GPUSAN_TABLE(access->report)->objects + access->place.block;
    if (access->place.block && access->fault.bytes <= GPUSAN_ZONE_BYTES)
        gpusan_consider(access, block->base, block->size, block->tag);
    else
        gpusan_search_table(access);
}

/* Whether an address that is near no known object could be in memory that gpusan does not know. */
GPUSAN_INLINE int gpusan_may_be_live(uint mode, uint tag, ulong address, long offset)
{
    if (!GPUSAN_IS_IN_BUFFER(tag) || address >> 57 || address < GPUSAN_NULL_PAGE_BYTES)
        return 0;
    if (GPUSAN_ORIGIN(tag) == GPUSAN_NOTHING)
        return address >> 32 && (GPUSAN_IS_ON_HOST || mode & (GPUSAN_HAS_UNKNOWN_MEMORY | GPUSAN_HAS_UNLISTED_BUFFERS));
    /* A device's buffers lie together, so two are less than a terabyte apart. */
    int may_be_buffer = mode & GPUSAN_HAS_UNLISTED_BUFFERS && offset > -(1L << 40) && offset < 1L << 40;
    return (may_be_buffer || mode & GPUSAN_HAS_UNKNOWN_MEMORY) && GPUSAN_ORIGIN(tag) != GPUSAN_FREED;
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
 * back until a second object is used, and whichever work-item finds that out gets it as its own fault. */
GPUSAN_SELDOM int gpusan_has_second_object(private volatile gpusan_access *access)
{
    uint key = (access->mode >> GPUSAN_SERIAL_SHIFT) + GPUSAN_INDEX(access->fault.object.tag);
    key &= ~0u >> GPUSAN_SERIAL_SHIFT;
    volatile global gpusan_usage *usage = GPUSAN_USAGE(access->report, key);
    if (access->fit == gpusan_inside) {
        uint before = gpusan_mark(&usage->state, key, gpusan_used_own, 0);
        if ((before & (gpusan_used_own | gpusan_has_stray)) != gpusan_has_stray)
            return 0;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        access->fault.site = usage->stray.site;
        GPUSAN_COPY_FROM_WHO(private, &access->fault, global, &usage->stray);
        return 1;
    }
    uint hash = access->fault.hit.base * 0x9e3779b97f4a7c15UL >> (64 - GPUSAN_SERIAL_SHIFT + gpusan_hash_shift);
    uint before = gpusan_mark(&usage->state, key, gpusan_used_other, hash << gpusan_hash_shift);
    if (!(before & gpusan_used_other)) {
        usage->stray.site = access->fault.site;
        GPUSAN_COPY_FROM_WHO(global, &usage->stray, private, &access->fault);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        before = gpusan_mark(&usage->state, key, gpusan_has_stray, 0);
    }
    return before & gpusan_used_own || before >> gpusan_hash_shift != hash;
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

/* The last two are flags: the access is faulty, or is so if its pointer is used in a second object. */
enum { gpusan_go_ahead, gpusan_defuse, gpusan_keep_part, gpusan_is_faulty = 4, gpusan_is_suspect = 8 };

/* For an access whose fits are known. Whatever lands in live memory goes ahead. */
GPUSAN_SELDOM int gpusan_decide(private volatile gpusan_access *access)
{
    uint mode = access->mode, site = access->fault.site, tag = access->fault.object.tag;
    int fit = access->fit, hit_fit = access->hit_fit;
    if (fit == gpusan_inside)
        return gpusan_is_suspect;
    int is_free = gpusan_may_use_any(site, tag, access->address);
    int is_allowed = is_free || mode & GPUSAN_ALLOWS_CROSS_OBJECT;
    int is_far = fit == gpusan_far && hit_fit == gpusan_far;
    int is_lost = GPUSAN_ORIGIN(tag) == GPUSAN_SEARCH || site & GPUSAN_IS_LOST;
    if ((hit_fit == gpusan_inside && is_allowed) || (is_far && is_lost))
        return gpusan_go_ahead;
    int may_be_live = is_far && !(site & GPUSAN_HAS_NO_ADDRESS) &&
                      gpusan_may_be_live(mode, tag, access->address, access->fault.offset);
    int may_be_biased = tag & GPUSAN_MAY_BE_BIASED && fit == gpusan_far;
    if (may_be_biased && hit_fit == gpusan_inside && tag & GPUSAN_IS_WATCHED)
        return gpusan_is_suspect;
    if ((may_be_biased && hit_fit == gpusan_inside) || (may_be_live && (is_allowed || may_be_biased))) {
        gpusan_note_doubt(access->report);
        return gpusan_go_ahead;
    }
    if (hit_fit > fit && hit_fit != gpusan_inside && (is_free || may_be_biased)) {
        access->fault.object.base = access->fault.hit.base;
        access->fault.object.size = access->fault.hit.size;
        access->fault.object.tag = access->fault.hit.tag;
        access->fault.offset = access->address - access->fault.hit.base;
    }
    /* The host names an object that holds the access, and excuses the damage to the zone of one that holds a part. */
    if (hit_fit < gpusan_partly_inside)
        access->fault.hit.size = access->fault.hit.tag = 0;
    if (hit_fit == gpusan_inside || may_be_live || site & GPUSAN_SUPPRESSED)
        return gpusan_is_faulty;
    int has_live_part = fit == gpusan_partly_inside || hit_fit == gpusan_partly_inside;
    return gpusan_is_faulty | (has_live_part ? gpusan_keep_part : gpusan_defuse);
}

GPUSAN_INLINE void gpusan_begin(private volatile gpusan_access *access, global uchar *report, uint mode,
                                private const gpusan_frame *frame, uint site, ulong base, ulong size, ulong tag,
                                ulong address, ulong bytes)
{
    gpusan_bounds own = gpusan_unwatched(base, size, tag);
    access->report = report;
    access->mode = mode;
    access->frame = mode & GPUSAN_LISTS_OBJECTS ? frame : 0;
    access->address = address;
    access->fault.site = site;
    access->fault.object.base = own.base;
    access->fault.object.size = size;
    access->fault.object.tag = tag;
    access->fault.hit.size = access->fault.hit.tag = 0;
    access->fault.offset = address - own.base;
    access->fault.bytes = bytes;
    access->fit = gpusan_fit(own, address, bytes);
    access->hit_fit = gpusan_far;
}

/* Reports the access if it is faulty, and says what becomes of it. */
GPUSAN_SELDOM int gpusan_judge(global uchar *report, ulong who, uint mode, private const gpusan_frame *frame, uint site,
                               ulong base, ulong size, ulong tag, ulong offset, ulong bytes, ulong x, ulong y, ulong z)
{
    if (GPUSAN_ORIGIN(tag) == GPUSAN_UNKNOWN || !bytes)
        return gpusan_go_ahead;
    volatile gpusan_access access;
    access.fault.who = who;
    access.fault.x = x;
    access.fault.y = y;
    access.fault.z = z;
    gpusan_begin(&access, report, mode, frame, site, base, size, tag, base + offset, bytes);
    /* The usual end of an access through a lost pointer that has left the place where it was looked up. */
    if (GPUSAN_ORIGIN(tag) == GPUSAN_SEARCH && !(tag & GPUSAN_MAY_BE_BIASED)) {
        gpusan_look_up(&access.place, report, access.frame, access.address);
        if (access.place.start <= access.address && access.address + access.fault.bytes <= access.place.end)
            return gpusan_go_ahead;
    }
    int may_hit = access.fit == gpusan_far ||
                  (access.fit == gpusan_partly_inside && !(access.fault.object.tag & GPUSAN_HAS_ZONES));
    if (may_hit && !(access.fault.site & GPUSAN_HAS_NO_ADDRESS))
        gpusan_find_hit(&access);
    int verdict = gpusan_decide(&access);
    if (verdict & gpusan_is_faulty || (verdict & gpusan_is_suspect && gpusan_has_second_object(&access)))
        gpusan_note(access.report, &access.fault);
    else if (access.fit != gpusan_inside && GPUSAN_ORIGIN(access.fault.object.tag) != GPUSAN_SEARCH)
        gpusan_note_excuse(access.report);
    return verdict & (gpusan_defuse | gpusan_keep_part);
}

/* Returns whether a live object holds that byte, and leaves it as the hit. */
GPUSAN_SELDOM int gpusan_find_byte(private volatile gpusan_access *access, ulong address)
{
    access->address = address;
    access->fault.bytes = 1;
    gpusan_find_hit(access);
    return access->hit_fit == gpusan_inside;
}

/* For an access that gpusan_judge has kept a part of: where that part starts and ends, counted from the address. */
GPUSAN_SELDOM ulong2 gpusan_live_part(global uchar *report, uint mode, private const gpusan_frame *frame, uint site,
                                      ulong base, ulong size, ulong tag, ulong address, ulong bytes)
{
    volatile gpusan_access access;
    gpusan_begin(&access, report, mode, frame, site, base, size, tag, address, bytes);
    if (access.fit < gpusan_partly_inside)
        gpusan_find_hit(&access);
    int is_in_own = access.fit >= gpusan_partly_inside;
    private volatile gpusan_bounds *first = is_in_own ? &access.fault.object : &access.fault.hit;
    volatile ulong origin = address, length = bytes, start = first->base - address, end = start + first->size;
    /* Live memory may go on in a neighbour, or in the parent of a sub-buffer. */
    while ((long)start > 0 && gpusan_find_byte(&access, origin + start - 1))
        start = access.fault.hit.base - origin;
    while (end < length && gpusan_find_byte(&access, origin + end))
        end = access.fault.hit.base + access.fault.hit.size - origin;
    return (ulong2)((long)start > 0 ? start : 0, end < length ? end : length);
}

