/* Code that follows the device heap: calls of heap.ptx in place of malloc and free, and look-ups in its entries. */
#include <stddef.h>

#include "instrument/ptx/analysis/call_sites.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/transfer.h"
#include "instrument/ptx/emit/lookup.h"

__asm__(".pushsection .rodata\n .globl gs_heap_functions\n .hidden gs_heap_functions\n"
        "gs_heap_functions:\n .incbin \"" GS_HEAP_PTX_PATH "\"\n .byte 0\n .popsection\n");

_Static_assert(offsetof(gs_device_heap, turn) == 4 && offsetof(gs_device_heap, held_bytes) == 8 &&
                   offsetof(gs_device_heap, most_held_bytes) == 16 && offsetof(gs_device_heap, quarantine) == 32 &&
                   offsetof(gs_device_heap, inverted_first) == 24 && offsetof(gs_device_heap, end) == 28 &&
                   GS_HEAP_SPAN_SHIFT == 16 && GS_HEAP_QUARANTINE_BLOCKS == 1024 && sizeof(gs_device_heap) == 8224,
               "heap.ptx spells these out");

enum { FINE_SHIFT = 4, COARSE_SHIFT = 12, CALL_SHIFT = 48, ENTRY_BYTES = 16 };

typedef struct {
    gs_bounds_text bounds;
    const char *first, *second; /* as they are in memory */
    const char *matches;
} entry;

static const char *heap_of(gs_emitter *emitter)
{
    emitter->twin->plan->uses_heap = true;
    return gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, heap));
}

static const char *mask_of(gs_emitter *emitter)
{
    return gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, heap_mask));
}

static const char *index_of(gs_emitter *emitter, const char *address, bool is_coarse)
{
    const char *shifted =
        gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", address, is_coarse ? COARSE_SHIFT : FINE_SHIFT);
    const char *index = gs_compute(emitter, GS_WORD, "cvt.u32.u64", "%s", shifted);
    const char *mask = mask_of(emitter);
    if (!is_coarse)
        return gs_compute(emitter, GS_WORD, "and.b32", "%s, %s", index, mask);
    index = gs_compute(emitter, GS_WORD, "and.b32", "%s, %s", index,
                       gs_compute(emitter, GS_WORD, "shr.u32", "%s, 2", mask));
    return gs_compute(emitter, GS_WORD, "add.s32", "%s, %s", index,
                      gs_compute(emitter, GS_WORD, "add.s32", "%s, 1", mask));
}

static const char *volatility(const gs_emitter *emitter)
{
    return emitter->twin->heap_stands_still ? "" : ".volatile";
}

static const char *is_on(gs_emitter *emitter)
{
    return gs_compute(emitter, GS_PREDICATE, "setp.eq.u32", "%s, 0",
                      gs_compute(emitter, GS_WORD, "ld.global.nc.u32", "[%s]", heap_of(emitter)));
}

static entry load_entry(gs_emitter *emitter, const char *address, bool is_coarse)
{
    const char *heap = heap_of(emitter);
    const char *at = gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, %d, %s", index_of(emitter, address, is_coarse),
                                ENTRY_BYTES, heap);
    entry found = {.first = gs_new_register(emitter, GS_DOUBLE)};
    found.second = gs_new_register(emitter, GS_DOUBLE);
    gs_emit(emitter, "ld%s.global.v2.u64 {%s, %s}, [%s+%zu]", volatility(emitter), found.first, found.second, at,
            sizeof(gs_device_heap));
    return found;
}

static entry decode(gs_emitter *emitter, const char *address, entry found)
{
    const char *base = found.bounds.base = gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, 0xffffffffffff", found.first);
    const char *raised = gs_compute(emitter, GS_DOUBLE, "shl.b64", "%s, %d", found.second, 64 - CALL_SHIFT);
    const char *size = found.bounds.size = gs_compute(emitter, GS_DOUBLE, "shr.s64", "%s, %d", raised, 64 - CALL_SHIFT);

    const char *length = gs_compute(emitter, GS_DOUBLE, "max.s64", "%s, %s", size,
                                    gs_compute(emitter, GS_DOUBLE, "not.b64", "%s", size));
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", address, base);
    const char *is_used = gs_compute(emitter, GS_PREDICATE, "setp.ne.and.u64", "%s, 0, %s", base, is_on(emitter));
    found.matches =
        gs_compute(emitter, GS_PREDICATE, "setp.le.and.u64", "%s, %s, %s", offset,
                   gs_compute(emitter, GS_DOUBLE, "or.b64", "%s, %d", length, (1 << FINE_SHIFT) - 1), is_used);
    return found;
}

static entry read_entry(gs_emitter *emitter, const char *address, bool is_coarse)
{
    return decode(emitter, address, load_entry(emitter, address, is_coarse));
}

gs_bounds_text gs_look_in_heap(gs_emitter *emitter, const char *address, gs_bounds_text otherwise)
{
    entry coarse = read_entry(emitter, address, true);
    entry fine = read_entry(emitter, address, false);
    return gs_select_bounds(emitter, fine.bounds, gs_select_bounds(emitter, coarse.bounds, otherwise, coarse.matches),
                            fine.matches);
}

/* Empty if the entries can no longer be trusted. */
static gs_heap_span load_span(gs_emitter *emitter)
{
    const char *inverted = gs_new_register(emitter, GS_WORD);
    const char *end = gs_new_register(emitter, GS_WORD);
    gs_emit(emitter, "ld%s.global.v2.u32 {%s, %s}, [%s+%zu]", volatility(emitter), inverted, end, heap_of(emitter),
            offsetof(gs_device_heap, inverted_first));
    gs_heap_span span = {.first = gs_compute(emitter, GS_WORD, "not.b32", "%s", inverted)};
    end = gs_compute(emitter, GS_WORD, "selp.b32", "%s, 0, %s", end, is_on(emitter));
    span.count = gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s",
                            gs_compute(emitter, GS_WORD, "max.u32", "%s, %s", end, span.first), span.first);
    return span;
}

static gs_heap_span span_of(gs_emitter *emitter)
{
    if (!emitter->twin->heap_stands_still || !gs_is_in_loop(emitter))
        return load_span(emitter);
    if (!emitter->heap_span.first) {
        emitter->out = emitter->prologue;
        emitter->heap_span = load_span(emitter);
        emitter->out = emitter->body;
    }
    return emitter->heap_span;
}

const char *gs_is_outside_heap(gs_emitter *emitter, const char *address)
{
    gs_heap_span span = span_of(emitter);
    const char *place =
        gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", address, GS_HEAP_SPAN_SHIFT));
    place = gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s", place, span.first);
    return gs_compute(emitter, GS_PREDICATE, "setp.ge.u32", "%s, %s", place, span.count);
}

const char *gs_is_heap_empty(gs_emitter *emitter)
{
    return gs_compute(emitter, GS_PREDICATE, "setp.eq.u32", "%s, 0", span_of(emitter).count);
}

/* A live block's entry has its size as it is. */
static gs_bounds_text as_live_block(gs_emitter *emitter, entry found)
{
    return (gs_bounds_text){gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, 0xffffffffffff", found.first), found.second,
                            NULL};
}

gs_bounds_text gs_load_live_block(gs_emitter *emitter, const char *address)
{
    return as_live_block(emitter, load_entry(emitter, address, false));
}

/* A predicate, which is quicker than decoding the entry. */
static const char *is_in_live_block(gs_emitter *emitter, const char *address, gs_bounds_text block)
{
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", address, block.base);
    const char *upper = gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", gs_high_word(emitter, offset),
                                   gs_high_word(emitter, block.size));
    return gs_compute(emitter, GS_PREDICATE, "setp.lt.and.u32", "%s, %s, %s", gs_low_word(emitter, offset),
                      gs_low_word(emitter, block.size),
                      gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", upper));
}

void gs_search_heap(gs_emitter *emitter, const char *address, gs_bounds_text bounds, const char *done)
{
    const char *not_found = gs_new_label(emitter);
    gs_emit(emitter, "@%s bra %s", gs_is_outside_heap(emitter, address), not_found);
    entry fine = load_entry(emitter, address, false);
    gs_bounds_text block = as_live_block(emitter, fine);
    gs_take_bounds_if(emitter, is_in_live_block(emitter, address, block), bounds, block, done);
    fine = decode(emitter, address, fine);
    gs_take_bounds_if(emitter, fine.matches, bounds, fine.bounds, done);
    entry coarse = read_entry(emitter, address, true);
    gs_take_bounds_if(emitter, coarse.matches, bounds, coarse.bounds, done);
    gs_emit_label(emitter, not_found);
}

static const char *starts_block(gs_emitter *emitter, const char *base, const entry *first)
{
    return gs_compute(emitter, GS_PREDICATE, "setp.eq.and.u64", "%s, %s, %s", first->bounds.base, base, first->matches);
}

gs_bounds_text gs_unless_freed(gs_emitter *emitter, gs_bounds_text bounds)
{
    entry first = read_entry(emitter, bounds.base, false);
    const char *is_freed = gs_compute(emitter, GS_PREDICATE, "setp.lt.and.s64", "%s, 0, %s", first.bounds.size,
                                      starts_block(emitter, bounds.base, &first));
    bounds.size = gs_compute(emitter, GS_DOUBLE, "selp.b64", "%s, %s, %s", first.bounds.size, bounds.size, is_freed);
    return bounds;
}

const char *gs_heap_calls_of(gs_emitter *emitter, const char *base, const char *flags)
{
    entry first = read_entry(emitter, base, false);
    gs_emit(emitter, "@%s or.b32 %s, %s, %d", starts_block(emitter, base, &first), flags, flags, GS_BASE_IS_HEAP);
    const char *allocated = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", first.first, CALL_SHIFT);
    const char *freed = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", first.second, CALL_SHIFT);
    return gs_compute(emitter, GS_WORD, "cvt.u32.u64", "%s",
                      gs_compute(emitter, GS_DOUBLE, "mad.lo.u64", "%s, 65536, %s", freed, allocated));
}

/* If the host has run out of call numbers, first_heap_call is 0, and then every call gets 0. */
static const char *number_of_call(gs_emitter *emitter, size_t index)
{
    const char *first = gs_block_field(emitter, GS_WORD, offsetof(gs_launch_header, first_heap_call));
    const char *own =
        gs_compute(emitter, GS_WORD, "add.s32", "%s, %u", first, emitter->unit->call_sites[index].call - 1);
    own = gs_compute(emitter, GS_WORD, "selp.b32", "%s, 0, %s", own,
                     gs_compute(emitter, GS_PREDICATE, "setp.ne.u32", "%s, 0", first));
    return gs_compute(emitter, GS_DOUBLE, "shl.b64", "%s, %d", gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", own),
                      CALL_SHIFT);
}

static const char *keeping_arguments(gs_emitter *emitter, size_t index)
{
    const char *number = number_of_call(emitter, index);
    const char *heap = heap_of(emitter);
    return gs_arena_printf(emitter->twin->arena, "%s, %s, %s", heap, mask_of(emitter), number);
}

void gs_emit_malloc(gs_emitter *emitter, size_t index)
{
    const gs_ptx_statement *call = gs_statement_of(emitter->unit, index);
    const char *keeping = keeping_arguments(emitter, index);
    gs_emit(emitter, "%scall (%s), __gpusan_malloc, (%s, %s)", gs_guard_of(emitter, call),
            call->operands[0].items[0].variable->name, gs_arguments_of(call)->items[0].variable->name, keeping);
}

static const char *are_known(gs_emitter *emitter, gs_bounds_text bounds)
{
    const char *size = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", bounds.size);
    return gs_compute(emitter, GS_PREDICATE, "setp.lt.u64", "%s, %s",
                      gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, 1", size),
                      gs_literal(emitter, (int64_t)(GS_ADDRESS_LIMIT / 2)));
}

/* Whether the pointer is into some other kind of object than a heap block, or is misaligned for one. */
static const char *is_foreign(gs_emitter *emitter, gs_value value, const char *pointer, gs_bounds_text *bounds)
{
    static const char *const tests[] = {"isspacep.shared", "isspacep.local"};
    *bounds = value.kind == GS_FIXED && (!gs_comes_from_host(value.origin) || value.origin->input != GS_NONE)
                  ? gs_origin_bounds(emitter, value.origin, false)
                  : gs_look_up_allocation(emitter, pointer, false).bounds;
    const char *low_bits = gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, %d", pointer, (1 << FINE_SHIFT) - 1);
    const char *answer =
        gs_compute(emitter, GS_PREDICATE, "setp.ne.or.u64", "%s, 0, %s", low_bits, are_known(emitter, *bounds));
    for (size_t i = 0; i < GS_COUNT_OF(tests); i++)
        answer = gs_compute(emitter, GS_PREDICATE, "or.pred", "%s, %s", answer,
                            gs_compute(emitter, GS_PREDICATE, tests[i], "%s", pointer));
    return answer;
}

/* The block that the pointer is in, or else one that it is right beside, where no other can start. Base 0 if none. */
static gs_bounds_text nearest_block(gs_emitter *emitter, const char *pointer)
{
    gs_bounds_text block = {"0", "0", NULL};
    for (int side = 1; side >= -1; side -= 2)
        block = gs_look_in_heap(
            emitter, gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %d", pointer, side * (1 << FINE_SHIFT)), block);
    return gs_look_in_heap(emitter, pointer, block);
}

typedef struct {
    const char *is_invalid;
    const char *is_stale; /* its block has left the quarantine */
    gs_bounds_text bounds;
} verdict;

/* A pointer that has bounds, but no block now, has strayed from its object or outlived it. */
static void judge_by_own_bounds(gs_emitter *emitter, const gs_ptx_operand *operand, const char *pointer,
                                const char *is_unplaced, verdict *found)
{
    gs_bounds_text own = gs_bounds_of(emitter, operand);
    const char *is_off = gs_compute(emitter, GS_WORD, "ld.volatile.global.u32", "[%s]", heap_of(emitter));
    const char *speaks = gs_compute(emitter, GS_PREDICATE, "setp.eq.and.u32", "%s, 0, %s", is_off, is_unplaced);
    speaks = gs_compute(emitter, GS_PREDICATE, "and.pred", "%s, %s", speaks, are_known(emitter, own));
    found->bounds = gs_select_bounds(emitter, own, found->bounds, speaks);
    const char *is_invalid = speaks;
    if (!gs_value_of(emitter->twin, emitter->unit, operand).may_be_variable) {
        found->is_stale = gs_compute(emitter, GS_PREDICATE, "setp.eq.and.u64", "%s, %s, %s", own.base, pointer, speaks);
        is_invalid = gs_compute(emitter, GS_PREDICATE, "xor.pred", "%s, %s", speaks, found->is_stale);
    }
    found->is_invalid = gs_compute(emitter, GS_PREDICATE, "or.pred", "%s, %s", found->is_invalid, is_invalid);
}

static verdict judge(gs_emitter *emitter, const gs_ptx_operand *operand, const char *pointer)
{
    gs_value value = gs_value_of(emitter->twin, emitter->unit, operand);
    gs_bounds_text other;
    const char *foreign = is_foreign(emitter, value, pointer, &other);
    gs_bounds_text block = nearest_block(emitter, pointer);
    const char *has_block = gs_compute(emitter, GS_PREDICATE, "setp.ne.u64", "%s, 0", block.base);
    const char *misses_start =
        gs_compute(emitter, GS_PREDICATE, "setp.ne.and.u64", "%s, %s, %s", block.base, pointer, has_block);
    verdict found = {gs_compute(emitter, GS_PREDICATE, "or.pred", "%s, %s", misses_start, foreign),
                     .bounds = gs_select_bounds(emitter, block, other, has_block)};
    const char *is_placed = gs_compute(emitter, GS_PREDICATE, "or.pred", "%s, %s", has_block, foreign);
    if (value.kind == GS_VARYING && !value.is_relative)
        judge_by_own_bounds(emitter, operand, pointer, gs_compute(emitter, GS_PREDICATE, "not.pred", "%s", is_placed),
                            &found);
    return found;
}

static const char *free_block(gs_emitter *emitter, size_t index, const char *pointer)
{
    const char *keeping = keeping_arguments(emitter, index);
    const char *was_freed = gs_new_register(emitter, GS_WORD);
    gs_emit(emitter, "call (%s), __gpusan_free, (%s, %s)", was_freed, pointer, keeping);
    return was_freed;
}

void gs_emit_free(gs_emitter *emitter, size_t index)
{
    const gs_ptx_statement *call = gs_statement_of(emitter->unit, index);
    const gs_call_site *call_site = &emitter->unit->call_sites[index];
    const gs_ptx_operand *operand = call_site->freed;
    const char *pointer =
        gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s",
                   operand->kind == GS_PTX_REGISTER ? operand->reg->name : gs_literal(emitter, operand->value));
    if (call->guard)
        pointer = gs_compute(emitter, GS_DOUBLE, "selp.b64", call->guard_is_negated ? "0, %s, %s" : "%s, 0, %s",
                             pointer, call->guard->name);
    if (emitter->unit->is_plain) {
        free_block(emitter, index, pointer);
        return;
    }
    verdict found = judge(emitter, operand, pointer);
    const char *is_bad = found.is_stale
                             ? gs_compute(emitter, GS_PREDICATE, "or.pred", "%s, %s", found.is_invalid, found.is_stale)
                             : found.is_invalid;
    is_bad = gs_compute(emitter, GS_PREDICATE, "setp.ne.and.u64", "%s, 0, %s", pointer, is_bad);
    const char *was_freed =
        free_block(emitter, index, gs_compute(emitter, GS_DOUBLE, "selp.b64", "0, %s, %s", pointer, is_bad));
    const char *go_on = gs_new_label(emitter);
    gs_emit(emitter, "@!%s bra %s", gs_compute(emitter, GS_PREDICATE, "setp.ne.or.u32", "%s, 0, %s", was_freed, is_bad),
            go_on);
    const char *site =
        gs_compute(emitter, GS_WORD, "selp.b32", "%u, %u, %s", call_site->site, call_site->site + 1, found.is_invalid);
    gs_emit_call_failure(emitter, site, pointer, found.bounds, go_on);
    gs_emit_label(emitter, go_on);
}
