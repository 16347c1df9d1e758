/* Checks the part of a tensor copy's box that lies in its tensor against the tensor's object. A faulty copy is reported
 * and still made, since only the hardware could clip it.
 *
 * For a map among the arguments, the host gives the bounds if it reaches outside its object, and the twin knows it by a
 * hash. A map that a kernel builds takes the bounds of its address along (stored.c). The fence that acquires a map in
 * memory tests its whole extent, and the copies test only a flag until some map has failed. */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/analysis/tensor_copies.h"
#include "instrument/ptx/emit/emitter.h"

/* NVIDIA does not document a map's layout. ptxas compiles tensormap.replace to plain stores of these fields, alike for
 * sm_90, sm_100 and sm_120. Sizes, sides and steps are kept less 1, and strides in units of 16 bytes. */
enum {
    FORMAT_OFFSET = 8,
    STRIDES_OFFSET = 12,      /* the low 32 bits of each, from the second axis on */
    HIGH_STRIDES_OFFSET = 28, /* 4 more bits of each */
    SIZES_OFFSET = 32,
    STEPS_OFFSET = 52,
    SIDES_OFFSET = 55, /* of the box, a byte each */
    STRIDE_SHIFT = 4,
    TYPE_SHIFT = 7,
    TYPE_BITS = 4,
    INTERLEAVE_MASK = 0x1800,
    STEPS_MASK = 0x7fff,
    FIRST_PACKED_TYPE = 11,
    ELEMENT_SHIFTS = 0x1e9fa4, /* 2 bits for each type */
};

/* No object is this large. */
#define HUGE_BYTES (UINT64_C(1) << GS_LIVE_ADDRESS_BITS)

static const char *text_of_number(gs_emitter *emitter, const gs_ptx_operand *number)
{
    return number->kind == GS_PTX_REGISTER ? number->reg->name : gs_literal(emitter, number->value);
}

static void branch_if(gs_emitter *emitter, const char *condition, const char *label)
{
    gs_emit(emitter, "@%s bra %s", condition, label);
}

static void skip_unless_executed(gs_emitter *emitter, const gs_ptx_statement *statement, const char *label)
{
    if (statement->guard)
        gs_emit(emitter, "@%s%s bra %s", statement->guard_is_negated ? "" : "!", statement->guard->name, label);
}

static const char *word_of(gs_emitter *emitter, const char *map, size_t offset)
{
    return gs_compute(emitter, GS_WORD, "ld.u32", "[%s+%zu]", map, offset);
}

static const char *address_in(gs_emitter *emitter, const char *map)
{
    return gs_compute(emitter, GS_DOUBLE, "ld.u64", "[%s]", map);
}

static const char *widened(gs_emitter *emitter, const char *word)
{
    return gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", word);
}

/* Goes to `otherwise` unless the map's copies move whole boxes of whole bytes. */
static const char *element_bytes_of(gs_emitter *emitter, const char *map, const char *otherwise)
{
    const char *format = word_of(emitter, map, FORMAT_OFFSET);
    const char *type = gs_compute(emitter, GS_WORD, "bfe.u32", "%s, %d, %d", format, TYPE_SHIFT, TYPE_BITS);
    const char *is_unusual = gs_or(emitter, gs_has_bits(emitter, format, INTERLEAVE_MASK),
                                   gs_has_bits(emitter, word_of(emitter, map, STEPS_OFFSET), STEPS_MASK));
    branch_if(emitter,
              gs_compute(emitter, GS_PREDICATE, "setp.ge.or.u32", "%s, %d, %s", type, FIRST_PACKED_TYPE, is_unusual),
              otherwise);
    const char *shift = gs_compute(emitter, GS_WORD, "bfe.u32", "%#x, %s, 2", ELEMENT_SHIFTS,
                                   gs_compute(emitter, GS_WORD, "shl.b32", "%s, 1", type));
    return gs_compute(emitter, GS_DOUBLE, "shl.b64", "1, %s", shift);
}

static const char *stride_of(gs_emitter *emitter, const char *map, size_t axis)
{
    const char *low = word_of(emitter, map, STRIDES_OFFSET + (axis - 1) * sizeof(uint32_t));
    const char *high = gs_compute(emitter, GS_WORD, "bfe.u32", "%s, %zu, 4", word_of(emitter, map, HIGH_STRIDES_OFFSET),
                                  (axis - 1) * 4);
    return gs_compute(emitter, GS_DOUBLE, "shl.b64", "%s, %d",
                      gs_compute(emitter, GS_DOUBLE, "mov.b64", "{%s, %s}", low, high), STRIDE_SHIFT);
}

static const char *last_index_of(gs_emitter *emitter, const char *map, size_t axis)
{
    return widened(emitter, word_of(emitter, map, SIZES_OFFSET + axis * sizeof(uint32_t)));
}

/* It may be too great, as the axes beyond the map's rank count too. */
static const char *extent_of(gs_emitter *emitter, const char *map, const char *element_bytes)
{
    const char *extent = element_bytes;
    for (size_t axis = 0; axis < GS_MAX_TENSOR_RANK; axis++) {
        const char *last = last_index_of(emitter, map, axis);
        const char *stride = axis ? stride_of(emitter, map, axis) : element_bytes;
        const char *bytes = gs_compute(emitter, GS_DOUBLE, "mul.lo.u64", "%s, %s", last, stride);
        const char *fits = gs_compute(emitter, GS_PREDICATE, "setp.eq.u64", "%s, 0",
                                      gs_compute(emitter, GS_DOUBLE, "mul.hi.u64", "%s, %s", last, stride));
        fits = gs_compute(emitter, GS_PREDICATE, "setp.lt.and.u64", "%s, %#" PRIx64 ", %s", bytes, HUGE_BYTES, fits);
        bytes = gs_compute(emitter, GS_DOUBLE, "selp.b64", "%s, %#" PRIx64 ", %s", bytes, HUGE_BYTES, fits);
        extent = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %s", extent, bytes);
    }
    return extent;
}

/* For a map in memory. Goes to `otherwise` if they cannot be known. */
static gs_bounds_text bounds_of_map(gs_emitter *emitter, const char *map, const char *address, const char *otherwise)
{
    gs_bounds_text stored = {0};
    const char *is_stored =
        emitter->twin->plan->stores_map_bounds ? gs_recall_map_bounds(emitter, map, address, &stored) : NULL;
    if (!emitter->twin->maps.are_looked_up) {
        branch_if(emitter, gs_not(emitter, is_stored), otherwise);
        return stored;
    }
    gs_bounds_text found = gs_bounds_by_address(emitter, address);
    return is_stored ? gs_select_bounds(emitter, stored, found, is_stored) : found;
}

static void judge_map(gs_emitter *emitter, const char *map, uint32_t site, const char *done)
{
    const char *is_unknown = gs_new_label(emitter);
    const char *address = address_in(emitter, map);
    gs_bounds_text bounds = bounds_of_map(emitter, map, address, is_unknown);
    const char *extent = extent_of(emitter, map, element_bytes_of(emitter, map, is_unknown));
    branch_if(emitter, gs_bounds_hold(emitter, bounds, address, extent), done);
    gs_emit(emitter, "st.global.u32 [%s%s], 1", GS_OVERREACH_FLAG, emitter->twin->suffix);
    gs_emit(emitter, "bra %s", done);
    gs_emit_label(emitter, is_unknown);
    gs_emit_call_failure(emitter, gs_compute(emitter, GS_WORD, "mov.b32", "%u", site), "0",
                         (gs_bounds_text){"0", "0", NULL}, done);
}

static void pass_bounds_on(gs_emitter *emitter, const char *to, const char *from, const char *done)
{
    const char *address = address_in(emitter, from);
    gs_bounds_text bounds;
    branch_if(emitter, gs_not(emitter, gs_recall_map_bounds(emitter, from, address, &bounds)), done);
    gs_store_map_bounds(emitter, to, address, bounds);
}

void gs_emit_map_step(gs_emitter *emitter, size_t index, const gs_ptx_statement *instruction)
{
    const gs_note *note = &emitter->unit->notes[index];
    const gs_ptx_statement *original = gs_statement_of(emitter->unit, index);
    gs_map_step step = note->has_map_step ? gs_map_step_of(original) : GS_LEAVES_MAPS;
    if (!step || step == GS_SETS_MAP_FIELD || (step != GS_ACQUIRES_MAP && !emitter->twin->plan->stores_map_bounds))
        return;
    if (!gs_may_branch(emitter, index)) {
        gs_note_gap(emitter->twin, GS_UNCHECKED_TENSOR_COPY);
        return;
    }
    const char *done = gs_new_label(emitter);
    const gs_ptx_operand *operands = original->operands;
    skip_unless_executed(emitter, instruction, done);
    const char *map = gs_generic_address(emitter, &operands[0], gs_ptx_space_of(original->text));
    if (step == GS_SETS_MAP_ADDRESS)
        gs_store_map_bounds(emitter, map, text_of_number(emitter, &operands[1]), gs_bounds_of(emitter, &operands[1]));
    else if (step == GS_PUBLISHES_MAP)
        pass_bounds_on(emitter, map, gs_generic_address(emitter, &operands[1], GS_PTX_SHARED), done);
    else
        judge_map(emitter, map, note->map_site, done);
    gs_emit_label(emitter, done);
}

static const char *field(gs_emitter *emitter, const char *limits, size_t offset)
{
    return gs_compute(emitter, GS_DOUBLE, emitter->unit == emitter->twin->kernel ? "ld.param.u64" : "ld.u64",
                      "[%s+%zu]", limits, offset);
}

static const char *hash_of_map(gs_emitter *emitter, const char *map)
{
    const char *hash = address_in(emitter, map);
    for (size_t i = 1; i < GS_TENSOR_MAP_WORDS; i++)
        hash = gs_compute(emitter, GS_DOUBLE, "mad.lo.u64", "%s, %#" PRIx64 ", %s", hash, GS_TENSOR_HASH_FACTOR,
                          gs_compute(emitter, GS_DOUBLE, "ld.u64", "[%s+%zu]", map, i * sizeof(uint64_t)));
    return hash;
}

/* Goes to `otherwise` unless the host has given them. */
static gs_bounds_text bounds_from_host(gs_emitter *emitter, const char *map, const char *otherwise)
{
    const char *hash = hash_of_map(emitter, map);
    const char *block = gs_compute(emitter, GS_DOUBLE, "mov.u64", "%s",
                                   emitter->unit == emitter->twin->kernel ? GS_BLOCK_PARAMETER : GS_BLOCK_REGISTER);
    const char *end = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %u", block, emitter->twin->plan->block_bytes);
    const char *limits = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %zu", block,
                                    emitter->twin->plan->tensor_limits_offset - sizeof(gs_tensor_limits));
    const char *next = gs_new_label(emitter);
    gs_emit_label(emitter, next);
    gs_emit(emitter, "add.s64 %s, %s, %zu", limits, limits, sizeof(gs_tensor_limits));
    branch_if(emitter, gs_compute(emitter, GS_PREDICATE, "setp.eq.b64", "%s, %s", limits, end), otherwise);
    const char *base = field(emitter, limits, offsetof(gs_tensor_limits, base));
    branch_if(emitter, gs_compute(emitter, GS_PREDICATE, "setp.eq.b64", "%s, 0", base), otherwise);
    const char *known = field(emitter, limits, offsetof(gs_tensor_limits, hash));
    branch_if(emitter, gs_compute(emitter, GS_PREDICATE, "setp.ne.b64", "%s, %s", known, hash), next);
    const char *size = field(emitter, limits, offsetof(gs_tensor_limits, size_bytes));
    return (gs_bounds_text){base, size, gs_low_word(emitter, field(emitter, limits, offsetof(gs_tensor_limits, tag)))};
}

const char *gs_maps_are_harmless(gs_emitter *emitter)
{
    const char *flag =
        gs_compute(emitter, GS_WORD, "ld.global.u32", "[%s%s]", GS_OVERREACH_FLAG, emitter->twin->suffix);
    return gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", flag);
}

/* Goes to `done` if the map's copies need no test, or can have none. */
static gs_bounds_text bounds_for_copy(gs_emitter *emitter, const char *map, const char *done)
{
    const gs_rewrite_state *twin = emitter->twin;
    gs_bounds_text bounds = {gs_new_register(emitter, GS_DOUBLE), NULL, gs_new_register(emitter, GS_WORD)};
    bounds.size = gs_new_register(emitter, GS_DOUBLE);
    const char *is_found = gs_new_label(emitter);
    if (twin->variant.checks_tensors) {
        const char *is_other = twin->maps.are_followed ? gs_new_label(emitter) : done;
        gs_move_bounds(emitter, "", bounds, bounds_from_host(emitter, map, is_other));
        gs_emit(emitter, "bra %s", is_found);
        if (is_other != done)
            gs_emit_label(emitter, is_other);
    }
    if (twin->maps.are_followed && twin->maps.are_acquired)
        branch_if(emitter, gs_maps_are_harmless(emitter), done);
    if (twin->maps.are_followed)
        gs_move_bounds(emitter, "", bounds, bounds_of_map(emitter, map, address_in(emitter, map), done));
    gs_emit_label(emitter, is_found);
    return bounds;
}

typedef struct {
    const char *start, *bytes;
} reach;

/* Goes to `done` if the box misses the tensor. */
static reach reach_of_box(gs_emitter *emitter, const char *map, const gs_ptx_operand *corner, const char *done)
{
    const char *element_bytes = element_bytes_of(emitter, map, done);
    reach box = {address_in(emitter, map), element_bytes};
    for (size_t axis = 0; axis < corner->count; axis++) {
        const char *word = gs_compute(emitter, GS_WORD, "mov.b32", "%s", text_of_number(emitter, &corner->items[axis]));
        const char *first = gs_compute(emitter, GS_DOUBLE, "cvt.s64.s32", "%s", word);
        const char *last = gs_compute(emitter, GS_DOUBLE, "ld.u8", "[%s+%zu]", map, SIDES_OFFSET + axis);
        last = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %s", first, last);
        last = gs_compute(emitter, GS_DOUBLE, "min.s64", "%s, %s", last, last_index_of(emitter, map, axis));
        first = gs_compute(emitter, GS_DOUBLE, "max.s64", "%s, 0", first);
        const char *further = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", last, first);
        branch_if(emitter, gs_compute(emitter, GS_PREDICATE, "setp.lt.s64", "%s, 0", further), done);
        const char *stride = axis ? stride_of(emitter, map, axis) : element_bytes;
        box.start = gs_compute(emitter, GS_DOUBLE, "mad.lo.u64", "%s, %s, %s", first, stride, box.start);
        box.bytes = gs_compute(emitter, GS_DOUBLE, "mad.lo.u64", "%s, %s, %s", further, stride, box.bytes);
    }
    return box;
}

void gs_emit_tensor_check(gs_emitter *emitter, size_t index)
{
    const gs_memory_operands *copy = emitter->unit->notes[index].memory_operands;
    if (!gs_may_branch(emitter, index)) {
        gs_note_gap(emitter->twin, GS_UNCHECKED_TENSOR_COPY);
        return;
    }
    const char *done = gs_new_label(emitter);
    skip_unless_executed(emitter, gs_statement_of(emitter->unit, index), done);
    const char *map = text_of_number(emitter, &copy->tensor->items[0]);
    gs_failed_access access = {.bounds = bounds_for_copy(emitter, map, done)};
    reach box = reach_of_box(emitter, map, &copy->tensor->items[1], done);
    const char *is_inside = gs_bounds_hold(emitter, access.bounds, box.start, box.bytes);
    if (emitter->unit->notes_uses)
        gs_emit_use_of_tag(emitter, gs_arena_printf(emitter->twin->arena, "@%s ", is_inside), access.bounds.tag);
    /* Ragged layouts make the sum wrap around. If that gives no address, the hardware wraps sooner, or faults. */
    branch_if(emitter,
              gs_compute(emitter, GS_PREDICATE, "setp.ge.or.u64", "%s, %#" PRIx64 ", %s", box.start, GS_ADDRESS_LIMIT,
                         is_inside),
              done);
    access.address = box.start;
    access.length = gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "min.u64", "%s, %u", box.bytes, UINT32_MAX));
    access.flags = gs_compute(emitter, GS_WORD, "mov.b32", "%u",
                              copy->tensor_site->number << GS_ACCESS_SITE_SHIFT | GS_ACCESS_IS_RANGE);
    access.anchor = emitter->twin->has_distances ? gs_compute(emitter, GS_DOUBLE, "mov.b64", "0") : NULL;
    gs_report_at_once(emitter, copy->tensor_site, &access);
    gs_emit_label(emitter, done);
}
