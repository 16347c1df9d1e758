/* Code that keeps the bounds of shared and local pointers, and of those to variables, while they are in memory (abi.h),
 * and tells whether a stack object is still in scope. No pointer is changed, so the program sees nothing of it. It
 * branches only where that cannot change a result.
 *
 * Each call that has such objects takes the thread's next epoch, and notes it in a cell for each object until it
 * returns. A stored pointer keeps the epoch that its object had. */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/analysis/accesses.h"
#include "instrument/ptx/analysis/escapes.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/transfer.h"
#include "instrument/ptx/emit/emitter.h"

/* An entry's second word: the pointer's offset and the object's size, both signed, then the epoch. */
enum { FIELD_BITS = 20, EPOCH_SHIFT = 2 * FIELD_BITS, LAST_EPOCH = (1 << (64 - EPOCH_SHIFT)) - 1 };
enum { ENTRY_BYTES = 16, CELL_BYTES = 8 };
_Static_assert(GS_STORED_OBJECT_BYTES == 1 << (FIELD_BITS - 1), "a size must fit in its field");

static const char *const odd_numbers[] = {"0x9e3779b97f4a7c15", "0xbf58476d1ce4e5b9", "0x94d049bb133111eb",
                                          "0xd6e8feb86659fd93"};

static const char *mixed(gs_emitter *emitter, const char *hash, const char *word, size_t round)
{
    return gs_compute(emitter, GS_DOUBLE, "mad.lo.u64", "%s, %s, %s", hash, odd_numbers[round], word);
}

static const char *coordinates(gs_emitter *emitter, const char *name)
{
    const char *x = gs_compute(emitter, GS_WORD, "mov.u32", "%s.x", name);
    const char *y = gs_compute(emitter, GS_WORD, "mov.u32", "%s.y", name);
    const char *z = gs_compute(emitter, GS_WORD, "mov.u32", "%s.z", name);
    return gs_compute(emitter, GS_DOUBLE, "mov.b64", "{%s, %s}", x,
                      gs_compute(emitter, GS_WORD, "mad.lo.u32", "%s, 65536, %s", z, y));
}

static const char *is_local(gs_emitter *emitter, const char *address)
{
    return gs_compute(emitter, GS_PREDICATE, "isspacep.local", "%s", address);
}

/* Shared addresses are valid only in one block, and local ones in one thread, so the hash includes the owner. A NULL
 * predicate means the thread. */
static const char *hash_of(gs_emitter *emitter, const char *location, const char *is_private)
{
    const char *thread = coordinates(emitter, "%tid");
    if (is_private)
        thread = gs_compute(emitter, GS_DOUBLE, "selp.b64", "%s, 0, %s", thread, is_private);
    const char *hash =
        mixed(emitter, gs_compute(emitter, GS_DOUBLE, "mov.u64", "%%gridid"), coordinates(emitter, "%ctaid"), 0);
    return mixed(emitter, mixed(emitter, mixed(emitter, hash, thread, 1), location, 2), "0", 0);
}

static const char *hash_for(gs_emitter *emitter, const char *location, const char *pointer)
{
    const char *is_own = is_local(emitter, pointer);
    return hash_of(emitter, location,
                   gs_compute(emitter, GS_PREDICATE, "or.pred", "%s, %s", is_own, is_local(emitter, location)));
}

/* The xor of a valid entry's two words, which serves as its checksum. Only the upper half depends on the pointer. */
static const char *checksum_of(gs_emitter *emitter, const char *hash, const char *pointer)
{
    const char *both = mixed(emitter, mixed(emitter, hash, pointer, 3), "0", 0);
    return gs_compute(emitter, GS_DOUBLE, "xor.b64", "%s, %s", hash,
                      gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, 0xffffffff00000000", both));
}

static const char *is_on_chip(gs_emitter *emitter, const char *pointer)
{
    const char *is_own = is_local(emitter, pointer);
    return gs_compute(emitter, GS_PREDICATE, "or.pred", "%s, %s", is_own, gs_is_shared(emitter, pointer));
}

static const char *offset_of_entry(gs_emitter *emitter, const char *hash)
{
    const char *index = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", hash, 64 - GS_STORED_BOUNDS_BITS);
    return gs_compute(emitter, GS_DOUBLE, "mul.lo.u64", "%s, %d", index, ENTRY_BYTES);
}

static const char *entry_at(gs_emitter *emitter, const char *offset)
{
    return gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %s",
                      gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, stored_bounds)), offset);
}

/* A pointer without an entry uses the half of the sink at `sink_offset`. */
static const char *entry_for(gs_emitter *emitter, const char *hash, const char *has_entry, int sink_offset)
{
    const char *offset = offset_of_entry(emitter, hash);
    const char *in_sink = gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, %d", offset, GS_SINK_HALF_BYTES - 1);
    const char *sink = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %d",
                                  gs_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, sink)), sink_offset);
    const char *entry = entry_at(emitter, offset);
    return gs_compute(emitter, GS_DOUBLE, "selp.b64", "%s, %s, %s", entry,
                      gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %s", sink, in_sink), has_entry);
}

/* A cell has the low word of an object's generic address, then its epoch. */
typedef struct {
    const char *address, *base;
} cell;

static cell cell_for(gs_emitter *emitter, const char *base)
{
    cell found = {.base = gs_compute(emitter, GS_WORD, "cvt.u32.u64", "%s", base)};
    const char *hash = gs_compute(emitter, GS_WORD, "mul.lo.u32", "%s, 0x9e3779b1", found.base);
    const char *index = gs_compute(emitter, GS_WORD, "shr.u32", "%s, %d", hash, 32 - GS_THREAD_CELL_BITS);
    found.address = gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, %d, %s", index, CELL_BYTES, GS_THREAD_REGISTER);
    return found;
}

/* Returns the cell's epoch, and whether that is this object's. */
static const char *read_cell(gs_emitter *emitter, const char *base, const char **is_own)
{
    cell at = cell_for(emitter, base);
    const char *holder = gs_new_register(emitter, GS_WORD);
    const char *epoch = gs_new_register(emitter, GS_WORD);
    gs_emit(emitter, "ld.local.v2.u32 {%s, %s}, [%s+%d]", holder, epoch, at.address, GS_THREAD_CELLS);
    *is_own = gs_compute(emitter, GS_PREDICATE, "setp.eq.u32", "%s, %s", holder, at.base);
    return epoch;
}

void gs_emit_frame_entry(gs_emitter *emitter)
{
    const gs_unit *unit = emitter->unit;
    if (unit == emitter->twin->kernel && emitter->twin->tracks_frames)
        for (int offset = GS_THREAD_EPOCH; offset < GS_THREAD_BYTES; offset += 2 * CELL_BYTES)
            gs_emit(emitter, "st.local.v2.u64 [%s+%d], {0, 0}", GS_THREAD_REGISTER, offset);
    if (!unit->mortal_slots.count)
        return;
    const char *epoch = gs_compute(emitter, GS_WORD, "ld.local.u32", "[%s+%d]", GS_THREAD_REGISTER, GS_THREAD_EPOCH);
    epoch = gs_compute(emitter, GS_WORD, "min.u32", "%s, %d", gs_compute(emitter, GS_WORD, "add.s32", "%s, 1", epoch),
                       LAST_EPOCH);
    gs_emit(emitter, "st.local.u32 [%s+%d], %s", GS_THREAD_REGISTER, GS_THREAD_EPOCH, epoch);
    emitter->displaced_cells = GS_NEW(emitter->twin->arena, const char *, unit->mortal_slots.count);
    for (size_t i = 0; i < unit->mortal_slots.count; i++) {
        cell at = cell_for(emitter, gs_origin_base(emitter, unit->mortal_slots.items[i], false));
        emitter->displaced_cells[i] =
            gs_compute(emitter, GS_DOUBLE, "ld.local.u64", "[%s+%d]", at.address, GS_THREAD_CELLS);
        gs_emit(emitter, "st.local.v2.u32 [%s+%d], {%s, %s}", at.address, GS_THREAD_CELLS, at.base, epoch);
    }
}

void gs_emit_frame_exit(gs_emitter *emitter)
{
    const gs_unit *unit = emitter->unit;
    for (size_t i = unit->mortal_slots.count; i-- > 0;) {
        cell at = cell_for(emitter, gs_origin_base(emitter, unit->mortal_slots.items[i], false));
        gs_emit(emitter, "st.local.u64 [%s+%d], %s", at.address, GS_THREAD_CELLS, emitter->displaced_cells[i]);
    }
}

/* 0 stands for an object that never dies, or whose cell a later one has taken. */
static const char *epoch_of(gs_emitter *emitter, const char *base)
{
    const char *is_own;
    const char *epoch = read_cell(emitter, base, &is_own);
    is_own = gs_compute(emitter, GS_PREDICATE, "and.pred", "%s, %s", is_own, is_local(emitter, base));
    return gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s",
                      gs_compute(emitter, GS_WORD, "selp.b32", "%s, 0, %s", epoch, is_own));
}

/* The object has ended if its cell has an earlier epoch, or a later one for the same address. */
static const char *has_ended(gs_emitter *emitter, const char *base, const char *epoch)
{
    const char *is_own;
    const char *present = read_cell(emitter, base, &is_own);
    const char *is_replaced =
        gs_compute(emitter, GS_PREDICATE, "setp.gt.and.u32", "%s, %s, %s", present, epoch, is_own);
    const char *is_over =
        gs_compute(emitter, GS_PREDICATE, "setp.lt.or.u32", "%s, %s, %s", present, epoch, is_replaced);
    return gs_compute(emitter, GS_PREDICATE, "setp.ne.and.u32", "%s, 0, %s", epoch, is_over);
}

static const char *field_at(gs_emitter *emitter, const char *packed, int shift)
{
    return gs_compute(emitter, GS_DOUBLE, "shr.s64", "%s, %d",
                      gs_compute(emitter, GS_DOUBLE, "shl.b64", "%s, %d", packed, 64 - FIELD_BITS - shift),
                      64 - FIELD_BITS);
}

static const char *with_field(gs_emitter *emitter, const char *higher, const char *field)
{
    const char *low = gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, %d", field, (1 << FIELD_BITS) - 1);
    return gs_compute(emitter, GS_DOUBLE, "mad.lo.u64", "%s, %d, %s", higher, 1 << FIELD_BITS, low);
}

static const char *location_of_lane(gs_emitter *emitter, size_t lane)
{
    return gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %zu", emitter->location, lane * sizeof(uint64_t));
}

static void store_bounds(gs_emitter *emitter, const gs_ptx_statement *store, size_t lane)
{
    const char *pointer = gs_lane_at(store, lane)->reg->name;
    gs_bounds_text bounds = gs_bounds_of(emitter, gs_lane_at(store, lane));
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", pointer, bounds.base);
    const char *size = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", bounds.size);
    const char *epoch = emitter->twin->tracks_frames ? epoch_of(emitter, bounds.base) : "0";
    const char *packed = with_field(emitter, with_field(emitter, epoch, size), offset);
    const char *fits = gs_compute(emitter, GS_PREDICATE, "setp.eq.s64", "%s, %s", field_at(emitter, packed, 0), offset);
    fits = gs_compute(emitter, GS_PREDICATE, "setp.eq.and.s64", "%s, %s, %s", field_at(emitter, packed, FIELD_BITS),
                      size, fits);

    const char *hash = hash_for(emitter, location_of_lane(emitter, lane), pointer);
    const char *seal = gs_compute(emitter, GS_DOUBLE, "xor.b64", "%s, %s", checksum_of(emitter, hash, pointer), packed);
    seal = gs_compute(emitter, GS_DOUBLE, "selp.b64", "%s, 0, %s", seal, fits);
    const char *entry = emitter->twin->escapes.of_variables
                            ? entry_at(emitter, offset_of_entry(emitter, hash))
                            : entry_for(emitter, hash, is_on_chip(emitter, pointer), GS_SINK_HALF_BYTES);
    gs_emit(emitter, "%sst.global.v2.u64 [%s], {%s, %s}", gs_guard_of(emitter, store), entry, seal, packed);
}

/* Returns the second word. */
static const char *read_entry(gs_emitter *emitter, const char *entry, const char **checksum)
{
    const char *seal = gs_new_register(emitter, GS_DOUBLE);
    const char *packed = gs_new_register(emitter, GS_DOUBLE);
    gs_emit(emitter, "ld.global.v2.u64 {%s, %s}, [%s]", seal, packed, entry);
    *checksum = gs_compute(emitter, GS_DOUBLE, "xor.b64", "%s, %s", seal, packed);
    return packed;
}

gs_bounds_text gs_recall_bounds(gs_emitter *emitter, const char *pointer, size_t lane, gs_bounds_text otherwise)
{
    const char *hash = hash_for(emitter, location_of_lane(emitter, lane), pointer);
    const char *has_entry = is_on_chip(emitter, pointer);
    /* The tables come first, since they know of frees. */
    if (emitter->twin->escapes.of_variables)
        has_entry = gs_compute(emitter, GS_PREDICATE, "setp.eq.or.u64", "%s, %s, %s",
                               gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", otherwise.size),
                               gs_unknown_bounds_text(emitter).size, has_entry);
    const char *checksum;
    const char *packed = read_entry(emitter, entry_for(emitter, hash, has_entry, 0), &checksum);
    gs_bounds_text bounds = {
        .base = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", pointer, field_at(emitter, packed, 0))};
    bounds.size = field_at(emitter, packed, FIELD_BITS);
    if (emitter->twin->tracks_frames) {
        const char *epoch = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", packed, EPOCH_SHIFT);
        epoch = gs_compute(emitter, GS_WORD, "cvt.u32.u64", "%s", epoch);
        bounds = gs_ended_if(emitter, bounds, has_ended(emitter, bounds.base, epoch));
    }
    const char *is_known = gs_compute(emitter, GS_PREDICATE, "setp.eq.and.u64", "%s, %s, %s", checksum,
                                      checksum_of(emitter, hash, pointer), has_entry);
    if (emitter->twin->escapes.untraced)
        is_known = gs_compute(emitter, GS_PREDICATE, "setp.ge.and.s64", "%s, 0, %s", bounds.size, is_known);
    return gs_select_bounds(emitter, bounds, otherwise, is_known);
}

/* The entry of another location is left alone. */
static void wipe_entry(gs_emitter *emitter, const char *hash)
{
    const char *entry = entry_at(emitter, offset_of_entry(emitter, hash));
    const char *checksum;
    read_entry(emitter, entry, &checksum);
    const char *difference = gs_compute(emitter, GS_WORD, "cvt.u32.u64", "%s",
                                        gs_compute(emitter, GS_DOUBLE, "xor.b64", "%s, %s", checksum, hash));
    gs_emit(emitter, "@%s st.global.v2.u64 [%s], {0, 0}",
            gs_compute(emitter, GS_PREDICATE, "setp.eq.u32", "%s, 0", difference), entry);
}

/* A pointer that is copied in pieces gets no entry. So the location's old entry is cleared: it may be for a dead
 * pointer with the same bits, or for the end of the previous object. */
static void wipe_bounds(gs_emitter *emitter, const gs_ptx_statement *store, const char *location)
{
    size_t width_bytes = gs_ptx_last_type(store->text).bits / 8 * gs_lane_count(store);
    const gs_ptx_operand *address = &store->operands[gs_address_position(store)];
    gs_value target = gs_value_of(emitter->twin, emitter->unit, gs_ptx_item_at(address, 0));
    bool is_on_stack = gs_ptx_space_of(store->text) == GS_PTX_LOCAL ||
                       (target.kind == GS_FIXED && target.origin->space == GS_PTX_LOCAL);
    const gs_escapes *escapes = &emitter->twin->escapes;
    const char *is_in_holder = NULL;
    for (size_t i = 0; i < escapes->holder_count && !escapes->has_other_holders && gs_may_loop(emitter); i++)
        is_in_holder =
            gs_or(emitter, is_in_holder,
                  gs_bounds_hold(emitter, gs_origin_bounds(emitter, escapes->holders[i], false), location, "1"));
    gs_cold_path path;
    if (is_in_holder) {
        path = gs_branch_unless(emitter, gs_not(emitter, is_in_holder));
        gs_begin_cold_path(emitter, &path);
    }
    const char *first = gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, -8", location);
    for (size_t offset = 0; offset < width_bytes; offset += sizeof(uint64_t)) {
        const char *word = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %zu", first, offset);
        wipe_entry(emitter, hash_of(emitter, word, NULL));
        if (!is_on_stack)
            wipe_entry(emitter, hash_of(emitter, word, is_local(emitter, word)));
    }
    if (is_in_holder)
        gs_end_cold_path(emitter, &path);
}

const char *gs_generic_address(gs_emitter *emitter, const gs_ptx_operand *address, gs_ptx_space space)
{
    const gs_ptx_operand *base = address->items;
    const char *location;
    if (base->kind == GS_PTX_VARIABLE) {
        location = gs_origin_base(emitter, gs_variable_origin(emitter->twin, base->variable), false);
    } else {
        location =
            gs_compute(emitter, GS_DOUBLE, base->reg->bits == 64 ? "mov.b64" : "cvt.u64.u32", "%s", base->reg->name);
        if (gs_is_on_chip(space))
            location = gs_compute(emitter, GS_DOUBLE, space == GS_PTX_SHARED ? "cvta.shared.u64" : "cvta.local.u64",
                                  "%s", location);
    }
    return gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, location, address->value);
}

static const char *generic_location(gs_emitter *emitter, const gs_ptx_statement *statement)
{
    return gs_generic_address(emitter, &statement->operands[gs_address_position(statement)],
                              gs_ptx_space_of(statement->text));
}

void gs_emit_stored_bounds(gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    emitter->location = NULL;
    if (!emitter->twin->plan->stores_bounds || unit->is_plain || !unit->flow.block_of[index]->is_reachable)
        return;
    if (gs_must_wipe_bounds(emitter->twin, unit, index))
        wipe_bounds(emitter, statement, generic_location(emitter, statement));
    if (!gs_moves_pointers(emitter->twin, statement))
        return;
    emitter->location = generic_location(emitter, statement);
    for (size_t lane = 0; lane < gs_lane_count(statement); lane++)
        if (gs_must_store_bounds(emitter->twin, unit, index, lane))
            store_bounds(emitter, statement, lane);
}

/* A tensor map's entry has two of the usual size: a seal and the base, then the size and the tag. Maps in global memory
 * mostly form an array, and must keep their entries for long, so half of the table is indexed by their addresses. */
enum { MAP_SHIFT = 7, MAP_ENTRY_BYTES = 2 * ENTRY_BYTES, MAP_INDEX_BITS = GS_STORED_BOUNDS_BITS - 2 };

/* Returns the entry's address, and the hash that its seal starts from. */
static const char *map_entry(gs_emitter *emitter, const char *map, const char *address, const char **hash)
{
    const char *is_shared = gs_is_shared(emitter, map);
    const char *block =
        gs_compute(emitter, GS_DOUBLE, "selp.b64", "%s, 0, %s", coordinates(emitter, "%ctaid"), is_shared);
    const char *serial = gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s",
                                    gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, launch_serial)));
    const char *place = mixed(emitter, mixed(emitter, mixed(emitter, serial, block, 0), map, 1), "0", 2);
    *hash = mixed(emitter, place, address, 3);
    const char *scattered = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", place, 64 - MAP_INDEX_BITS);
    scattered = gs_compute(emitter, GS_DOUBLE, "or.b64", "%s, %d", scattered, 1 << MAP_INDEX_BITS);
    const char *in_order = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", map, MAP_SHIFT);
    in_order = gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, %d", in_order, (1 << MAP_INDEX_BITS) - 1);
    const char *index = gs_compute(emitter, GS_DOUBLE, "selp.b64", "%s, %s, %s", scattered, in_order, is_shared);
    return entry_at(emitter, gs_compute(emitter, GS_DOUBLE, "mul.lo.u64", "%s, %d", index, MAP_ENTRY_BYTES));
}

static const char *map_seal(gs_emitter *emitter, const char *hash, const char *base, const char *size, const char *tag)
{
    return mixed(emitter, mixed(emitter, mixed(emitter, hash, base, 0), size, 1), tag, 2);
}

void gs_store_map_bounds(gs_emitter *emitter, const char *map, const char *address, gs_bounds_text bounds)
{
    const char *hash;
    const char *entry = map_entry(emitter, map, address, &hash);
    const char *size = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", bounds.size);
    const char *tag = gs_compute(emitter, GS_WORD, "mov.b32", "%s", bounds.tag ? bounds.tag : "0");
    tag = gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", tag);
    gs_emit(emitter, "st.global.v2.u64 [%s], {%s, %s}", entry, map_seal(emitter, hash, bounds.base, size, tag),
            bounds.base);
    gs_emit(emitter, "st.global.v2.u64 [%s+%d], {%s, %s}", entry, ENTRY_BYTES, size, tag);
}

const char *gs_recall_map_bounds(gs_emitter *emitter, const char *map, const char *address, gs_bounds_text *bounds)
{
    const char *hash;
    const char *entry = map_entry(emitter, map, address, &hash);
    const char *words[MAP_ENTRY_BYTES / sizeof(uint64_t)];
    for (size_t i = 0; i < GS_COUNT_OF(words); i++)
        words[i] = gs_new_register(emitter, GS_DOUBLE);
    gs_emit(emitter, "ld.global.v2.u64 {%s, %s}, [%s]", words[0], words[1], entry);
    gs_emit(emitter, "ld.global.v2.u64 {%s, %s}, [%s+%d]", words[2], words[3], entry, ENTRY_BYTES);
    *bounds = (gs_bounds_text){words[1], words[2], gs_low_word(emitter, words[3])};
    return gs_compute(emitter, GS_PREDICATE, "setp.eq.u64", "%s, %s", words[0],
                      map_seal(emitter, hash, words[1], words[2], words[3]));
}
