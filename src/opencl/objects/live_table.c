#include "opencl/objects/live_table.h"

#include <limits.h>

/* Changes are noted for each chunk. Two that are close are copied together, to spare a command. */
enum { CHUNK_BYTES = 4096, CHUNKS = (sizeof(gs_clc_table) + CHUNK_BYTES - 1) / CHUNK_BYTES, CLOSE_CHUNKS = 8 };
/* The slot of a block that has gone names an entry that is never used, so that searches go on past it. */
enum { VACATED = 1 };

/* Neither an entry nor a slot ever moves, so an upload that runs late, or during a kernel, is just as valid. */
static gs_clc_table table;
static uint32_t last_entry = VACATED;
static uint32_t unused_entries[GS_CLC_TABLE_BLOCKS + GS_CLC_TABLE_OTHERS];
static size_t unused_count, other_count, left_out_count;
static uint32_t blocks_by_granule[sizeof(uint64_t) * CHAR_BIT];
static uint64_t version, chunk_versions[CHUNKS];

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

static void note_change(const void *part, size_t size_bytes)
{
    size_t start = (size_t)((const char *)part - (const char *)&table);
    version++;
    for (size_t chunk = start / CHUNK_BYTES; chunk * CHUNK_BYTES < start + size_bytes; chunk++)
        chunk_versions[chunk] = version;
}

static void set_slot(uint32_t slot, uint32_t value)
{
    table.slots[slot] = value;
    note_change(&table.slots[slot], sizeof value);
}

static uint32_t slot_after(uint32_t slot, int step)
{
    return (slot + (uint32_t)step) % GS_CLC_TABLE_SLOTS;
}

static void take_slot(uint32_t slot, uint32_t place)
{
    while (table.slots[slot] > VACATED)
        slot = slot_after(slot, 1);
    set_slot(slot, place);
}

static void vacate_slot(uint32_t slot, uint32_t place)
{
    while (table.slots[slot] != place)
        slot = slot_after(slot, 1);
    set_slot(slot, VACATED);
    for (; table.slots[slot] == VACATED && !table.slots[slot_after(slot, 1)]; slot = slot_after(slot, -1))
        set_slot(slot, 0);
}

/* Adds a block's entry to the hash table, or takes it out. */
static void file_block(uint32_t place, bool is_live)
{
    gs_clc_object block = table.objects[place];
    unsigned bits = GS_CLC_LEAST_GRANULE_BITS;
    while (block.size_bytes > UINT64_C(1) << bits)
        bits += 2;
    uint64_t granule_bytes = UINT64_C(1) << bits;
    for (uint64_t start = block.base & -granule_bytes; start < block.base + block.size_bytes; start += granule_bytes)
        (is_live ? take_slot : vacate_slot)(gs_clc_first_slot(start, granule_bytes), place);
    blocks_by_granule[bits] += is_live ? 1 : -1;
    table.granule_sizes = (table.granule_sizes & ~granule_bytes) | (blocks_by_granule[bits] ? granule_bytes : 0);
    note_change(&table.granule_sizes, sizeof table.granule_sizes);
}

/* Goes through the entries for the addresses from `start` to before `end`. */
static void map_part(gs_clc_extent *map, unsigned bits, uint64_t start, uint64_t end, gs_clc_object object,
                     bool is_live)
{
    uint64_t count = start < end ? ((end - 1) >> bits) - (start >> bits) + 1 : 0;
    for (uint64_t i = 0; i < count && i < GS_CLC_MAP_ENTRIES; i++) {
        gs_clc_extent *entry = &map[((start >> bits) + i) % GS_CLC_MAP_ENTRIES];
        if (is_live ? entry->size_bytes != 0 : entry->base != object.base)
            continue;
        *entry = (gs_clc_extent){object.base, is_live ? object.size_bytes : 0};
        note_change(entry, sizeof *entry);
    }
}

/* Adds an object to the maps, or takes it out. */
static void map_object(gs_clc_object object, bool is_live)
{
    if (!(object.tag & GS_CLC_HAS_ZONES))
        return;
    uint64_t coarse_bytes = UINT64_C(1) << GS_CLC_COARSE_GRANULE_BITS;
    uint64_t end = object.base + object.size_bytes;
    uint64_t inner_start = (object.base + coarse_bytes - 1) & -coarse_bytes;
    uint64_t inner_end = end & -coarse_bytes;
    if (inner_start > inner_end)
        inner_start = inner_end = end;
    map_part(table.fine_map, GS_CLC_LEAST_GRANULE_BITS, object.base, inner_start, object, is_live);
    map_part(table.coarse_map, GS_CLC_COARSE_GRANULE_BITS, inner_start, inner_end, object, is_live);
    map_part(table.fine_map, GS_CLC_LEAST_GRANULE_BITS, inner_end, end, object, is_live);
}

static bool is_filed(const gs_cl_object *object)
{
    return object->kind == GS_CL_SVM && object->has_zones;
}

static void remove_locked(uint32_t place, bool is_block)
{
    if (place == LEFT_OUT) {
        left_out_count--;
    } else if (place) {
        if (is_block)
            file_block(place, false);
        map_object(table.objects[place], false);
        other_count -= !is_block;
        table.objects[place].size_bytes = 0;
        note_change(&table.objects[place], sizeof table.objects[0]);
        unused_entries[unused_count++] = place;
    }
}

static void CL_CALLBACK remove_buffer(cl_mem unused, void *place)
{
    (void)unused;
    if (!gs_cl_is_checking())
        return;
    gs_cl_lock();
    remove_locked((uint32_t)(uintptr_t)place, false);
    gs_cl_unlock();
}

/* There is always room for a block with zones, since their number is limited. */
static uint32_t add_locked(gs_clc_object entry, bool is_block)
{
    if (!is_block && other_count == GS_CLC_TABLE_OTHERS) {
        left_out_count++;
        return LEFT_OUT;
    }
    other_count += !is_block;
    uint32_t place = unused_count ? unused_entries[--unused_count] : ++last_entry;
    table.count = last_entry + 1;
    table.objects[place] = entry;
    note_change(&table.count, sizeof table.count);
    note_change(&table.objects[place], sizeof entry);
    if (is_block)
        file_block(place, true);
    map_object(entry, true);
    return place;
}

void gs_cl_table_add(gs_cl_object *object)
{
    uintptr_t address = address_on_device(object);
    if (!address)
        return;
    gs_cl_lock();
    uint32_t place = add_locked((gs_clc_object){address, object->size_bytes, gs_cl_tag_of(object, GS_SPACE_GLOBAL)},
                                is_filed(object));
    object->place_in_table = place;
    gs_cl_unlock();
    /* A released buffer is live for the commands that were given it, and only the driver knows when they end. */
    void *context = (void *)(uintptr_t)place;
    if (object->handle && gs_cl.clSetMemObjectDestructorCallback(object->handle, remove_buffer, context) != CL_SUCCESS)
        remove_buffer(NULL, context);
}

void gs_cl_table_remove_block_locked(gs_cl_object *block)
{
    remove_locked(block->place_in_table, is_filed(block));
    block->place_in_table = 0;
}

bool gs_cl_table_is_complete_locked(void)
{
    return !left_out_count;
}

const gs_clc_table *gs_cl_table_locked(uint64_t *current_version)
{
    *current_version = version;
    return &table;
}

bool gs_cl_table_next_change_locked(uint64_t since_version, gs_cl_table_span *span)
{
    size_t first = (span->end + CHUNK_BYTES - 1) / CHUNK_BYTES;
    while (first < CHUNKS && chunk_versions[first] <= since_version)
        first++;
    size_t last = first;
    for (size_t chunk = first; chunk < CHUNKS && chunk <= last + CLOSE_CHUNKS; chunk++)
        last = chunk_versions[chunk] > since_version ? chunk : last;
    *span = (gs_cl_table_span){first * CHUNK_BYTES, last + 1 < CHUNKS ? (last + 1) * CHUNK_BYTES : sizeof table};
    return first < CHUNKS;
}
