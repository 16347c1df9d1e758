/* One check: a test, and unless failure.c takes over, the address that its accesses use and the record of a
 * failure.
 *
 * It has no branch and no predicated access. Either would split the block, which can stop
 * ptxas from fusing a multiplication with its addition, so that results change. A failed access still goes ahead
 * inside the block's shared memory or its array's stack frame. Any other goes to a sink. */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/emit/emitter.h"

enum { SINK_GRANULE_BYTES = 16, BEYOND_ANY_WINDOW = 1 << 30 };

typedef struct {
    gs_emitter *emitter;
    const gs_check *check;
    const char *address;
    bool address_is_wide;
    const char *length; /* or NULL, if the extent says it */
    const char *is_fine, *goes_ahead;
    const char *is_aligned; /* or NULL */
    const char *words[GS_KEEP_COUNT];
} draft;

const char *gs_checked_address(gs_emitter *emitter, const gs_check *check)
{
    bool is_wide = check->base->kind != GS_PTX_REGISTER || check->base->reg->bits == 64;
    return gs_arena_printf(emitter->twin->arena, "%%gs_%s%zu", is_wide ? "safe" : "near", check->number);
}

const char *gs_check_guard(gs_emitter *emitter, const gs_check *check)
{
    return gs_arena_printf(emitter->twin->arena, "%%gs_go%zu", check->number);
}

const char *gs_kept_index(gs_emitter *emitter, size_t statement)
{
    return gs_arena_printf(emitter->twin->arena, "%%gs_index%zu", statement);
}

/* A failed load from shared or local memory can read the start of its own array, which needs no sink. */
static bool can_read_own_start(const gs_check *check)
{
    const gs_origin *origin = check->value.origin;
    return check->access == GS_ACCESS_READ && !check->memory_operand && origin && gs_is_on_chip(origin->space) &&
           origin->alignment_bytes >= check->extent.width_bytes && (int64_t)origin->size_bytes >= check->covered_bytes;
}

bool gs_is_predicated(const gs_rewrite_state *twin, const gs_check *check)
{
    if (check->memory_operand && check->memory_operand->kind > GS_OPERAND_MATRIX)
        return true;
    if (check->memory_operand && check->access == GS_ACCESS_READ)
        return false;
    return twin->variant.no_shared_sink && gs_space_of_object(check) == GS_PTX_SHARED && !can_read_own_start(check);
}

static const char *address_word(const draft *at)
{
    return at->address_is_wide ? gs_low_word(at->emitter, at->address) : at->address;
}

static void keep_both_words(draft *at, gs_kept_word low, const char *wide)
{
    if (gs_is_immediate(at->check) || !(at->check->site->site.kept_words >> low & 1))
        return;
    at->words[low] = gs_new_register(at->emitter, GS_WORD);
    at->words[low + 1] = gs_new_register(at->emitter, GS_WORD);
    gs_emit(at->emitter, "mov.b64 {%s, %s}, %s", at->words[low], at->words[low + 1], wide);
}

const char *gs_address_of(gs_emitter *emitter, const gs_check *check)
{
    const gs_ptx_operand *base = check->base;
    if (base->kind == GS_PTX_REGISTER)
        return base->reg->name;
    if (base->kind == GS_PTX_INTEGER)
        return gs_compute(emitter, GS_DOUBLE, "mov.u64", "%" PRId64, base->value);
    return gs_origin_base(emitter, gs_variable_origin(emitter->twin, base->variable), check->space != GS_PTX_GENERIC);
}

static void test_index(draft *at)
{
    gs_emitter *emitter = at->emitter;
    const gs_check *check = at->check;
    const char *first;
    const char *distance;
    if (check->limit != GS_NONE) {
        size_t offset = gs_limit_offset(emitter->twin->plan, (size_t)check->limit);
        first = gs_block_field(emitter, GS_WORD, offset + offsetof(gs_index_range, first));
        distance = gs_block_field(emitter, GS_WORD, offset + offsetof(gs_index_range, distance));
    } else {
        gs_index_range range = gs_valid_indices(&check->extent, &check->indexing, 0, check->value.origin->size_bytes);
        first = gs_literal(emitter, (int32_t)range.first);
        distance = gs_literal(emitter, range.distance);
    }
    const char *index = at->words[GS_KEEP_EVIDENCE_LOW] = gs_kept_index(emitter, check->index_statement);
    const char *position = gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s", index, first);
    at->is_fine = gs_compute(emitter, GS_PREDICATE, "setp.le.u32", "%s, %s", position, distance);
}

/* Shared and local addresses have 32 bits, however wide their registers are. */
static void test_narrow(draft *at, const char *offset, const char *size)
{
    gs_emitter *emitter = at->emitter;
    const char *last = gs_literal(emitter, at->check->extent.span_bytes - 1);
    if (at->length) {
        last = gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "min.u64", "%s, %d", at->length, BEYOND_ANY_WINDOW));
        last = gs_compute(emitter, GS_WORD, "sub.s32", "%s, 1", last);
    }
    const char *count = gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s", size, last);
    count = gs_compute(emitter, GS_WORD, "max.s32", "%s, 0", count);
    at->is_fine = gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %s", offset, count);
    at->words[GS_KEEP_EVIDENCE_LOW] = offset;
    at->words[GS_KEEP_SIZE_LOW] = size;
}

static const char *lowest_word(const draft *at)
{
    const char *word = address_word(at);
    int64_t low = at->check->extent.low;
    return low ? gs_compute(at->emitter, GS_WORD, "add.s32", "%s, %d", word, (int32_t)low) : word;
}

static void test_window(draft *at)
{
    const char *offset = gs_compute(at->emitter, GS_WORD, "and.b32", "%s, %d", lowest_word(at), GS_SHARED_WINDOW_MASK);
    test_narrow(at, offset, gs_shared_window_bytes(at->emitter));
}

static void test_wide(draft *at, const char *lowest, gs_bounds_text bounds)
{
    gs_emitter *emitter = at->emitter;
    const gs_check *check = at->check;
    /* It takes fewer instructions to test the offset's sign than to keep the count from going negative. But in a
     * loop that is done ahead, unless the bounds are new at each trip. */
    bool tests_sign =
        check->limit == GS_NONE &&
        (!gs_is_in_loop(emitter) || emitter->block_of_lookup == emitter->unit->flow.block_of[emitter->statement]);
    const char *count;
    if (check->limit != GS_NONE) {
        count = gs_block_field(emitter, GS_DOUBLE, gs_limit_offset(emitter->twin->plan, (size_t)check->limit));
    } else {
        const char *last = at->length ? gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, 1", at->length)
                                      : gs_literal(emitter, check->extent.span_bytes - 1);
        count = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", bounds.size, last);
        count = tests_sign ? count : gs_compute(emitter, GS_DOUBLE, "max.s64", "%s, 0", count);
    }
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", lowest, bounds.base);
    at->is_fine =
        gs_compute(emitter, GS_PREDICATE, tests_sign ? "setp.lt.s64" : "setp.lt.u64", "%s, %s", offset, count);
    if (tests_sign) {
        const char *upper = gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, 32", offset));
        at->is_fine = gs_compute(emitter, GS_PREDICATE, "setp.ge.and.s32", "%s, 0, %s", upper, at->is_fine);
    }
    keep_both_words(at, GS_KEEP_EVIDENCE_LOW, offset);
    keep_both_words(at, GS_KEEP_BASE_LOW, bounds.base);
    keep_both_words(at, GS_KEEP_SIZE_LOW, bounds.size);
}

gs_bounds_text gs_checked_bounds(gs_emitter *emitter, const gs_check *check, const char *lowest)
{
    bool is_narrow = gs_is_on_chip(check->space);
    if (check->form == GS_FORM_LOOKUP)
        return gs_look_up(emitter, lowest);
    if (check->form != GS_FORM_VARYING)
        return gs_origin_bounds(emitter, check->value.origin, is_narrow);
    gs_bounds_text bounds = gs_bounds_beside(emitter, check->base->reg);
    return !is_narrow && check->value.may_be_global && emitter->twin->frees ? gs_unless_freed(emitter, bounds) : bounds;
}

static void test_bounds(draft *at)
{
    gs_emitter *emitter = at->emitter;
    const gs_check *check = at->check;
    bool is_narrow = gs_is_on_chip(check->space);
    const char *lowest = at->address;
    if (!is_narrow && check->extent.low)
        lowest = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, lowest, check->extent.low);
    gs_bounds_text bounds = check->limit == GS_NONE
                                ? gs_checked_bounds(emitter, check, lowest)
                                : (gs_bounds_text){.base = gs_origin_base(emitter, check->value.origin, false)};
    if (!is_narrow) {
        test_wide(at, lowest, bounds);
        return;
    }
    const char *base = gs_low_word(emitter, bounds.base);
    const char *offset = gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s", lowest_word(at), base);
    test_narrow(at, offset, gs_low_word(emitter, bounds.size));
}

static void test_alignment(draft *at)
{
    const gs_extent *extent = &at->check->extent;
    uint32_t mask = extent->width_bytes - 1;
    const char *low_bits = gs_compute(at->emitter, GS_WORD, "and.b32", "%s, %u", address_word(at), mask);
    at->is_aligned = gs_compute(at->emitter, GS_PREDICATE, "setp.eq.u32", "%s, %u", low_bits,
                                (uint32_t)-extent->first_offset & mask);
    at->is_fine = gs_and(at->emitter, at->is_fine, at->is_aligned);
}

/* Whether `bytes` from the first access on lie within the bounds. */
static const char *lies_within(const draft *at, gs_bounds_text bounds, const char *bytes)
{
    gs_emitter *emitter = at->emitter;
    int64_t first_offset = at->check->extent.first_offset;
    const char *count = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", bounds.size, bytes);
    count =
        gs_compute(emitter, GS_DOUBLE, "max.s64", "%s, 0", gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, 1", count));
    const char *start = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %" PRId64, bounds.base, first_offset);
    if (!gs_is_on_chip(at->check->space))
        return gs_compute(emitter, GS_PREDICATE, "setp.lt.u64", "%s, %s",
                          gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", at->address, start), count);
    const char *offset =
        gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s", address_word(at), gs_low_word(emitter, start));
    return gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %s", offset, gs_low_word(emitter, count));
}

/* The memory around the object in which an access cannot fault. An aligned vector that starts in a frame ends in it. */
static const char *lies_in_live_memory(const draft *at)
{
    gs_emitter *emitter = at->emitter;
    const gs_check *check = at->check;
    const gs_origin *origin = check->value.origin;
    bool is_generic = check->space == GS_PTX_GENERIC;
    const char *bytes =
        at->length ? at->length
                   : gs_literal(emitter, check->memory_operand ? check->extent.span_bytes : check->covered_bytes);
    if (gs_space_of_object(check) == GS_PTX_SHARED)
        return lies_within(at, gs_shared_window(emitter, is_generic), bytes);
    bool has_frame = origin && origin->variable->space == GS_PTX_LOCAL;
    gs_bounds_text frame =
        has_frame ? gs_origin_bounds(emitter, gs_variable_origin(emitter->twin, origin->variable), !is_generic)
                  : gs_checked_bounds(emitter, check, NULL);
    const char *is_inside = lies_within(at, frame, check->memory_operand ? bytes : "1");
    if ((has_frame && !emitter->twin->escapes.as_distance) || check->memory_operand || !at->address_is_wide)
        return is_inside;
    const char *first =
        gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, at->address, check->extent.first_offset);
    return gs_or(emitter, is_inside, gs_is_in_live_frame(emitter, first, is_generic));
}

/* A wait at a barrier that was never set up would not end, so an out-of-bounds barrier operation never goes ahead. */
static void find_way_ahead(draft *at)
{
    gs_emitter *emitter = at->emitter;
    const gs_check *check = at->check;
    at->goes_ahead = at->is_fine;
    if (check->space == GS_PTX_PARAM || (check->memory_operand && check->memory_operand->kind == GS_OPERAND_BARRIER))
        return;
    const char *is_live = gs_and(emitter, lies_in_live_memory(at), at->is_aligned);
    bool is_in_own_block =
        check->value.origin && !check->value.masked_widths && check->extent.low == check->extent.first_offset;
    at->goes_ahead = is_in_own_block ? is_live : gs_or(emitter, at->is_fine, is_live);
    if (!emitter->twin->variant.allows_cross_object || check->form == GS_FORM_WINDOW)
        return;
    const char *starts_inside = lies_within(at, gs_checked_bounds(emitter, check, NULL), "1");
    at->is_fine = gs_or(emitter, at->is_fine, gs_and(emitter, is_live, gs_not(emitter, starts_inside)));
}

static void widen(uint32_t *sink_bytes, int64_t covered_bytes)
{
    uint32_t needed = ((uint32_t)covered_bytes + SINK_GRANULE_BYTES - 1) & -SINK_GRANULE_BYTES;
    if (*sink_bytes < needed)
        *sink_bytes = needed;
}

/* The shared sink lies behind the dynamic part, so that no array of the program's moves. */
static const char *on_chip_sink(gs_emitter *emitter, const gs_check *check)
{
    bool is_generic = check->space == GS_PTX_GENERIC;
    if (can_read_own_start(check))
        return gs_origin_base(emitter, check->value.origin, !is_generic);
    /* A warp cannot leave lanes out of a matrix, so with no sink they read the start of the block's shared memory. */
    if (check->memory_operand && gs_space_of_object(check) == GS_PTX_SHARED && emitter->twin->variant.no_shared_sink)
        return gs_shared_window(emitter, is_generic).base;
    if (gs_space_of_object(check) == GS_PTX_LOCAL) {
        widen(&emitter->local_sink_bytes, check->covered_bytes);
        return gs_compute(emitter, GS_DOUBLE, is_generic ? "cvta.local.u64" : "mov.u64", "%s", GS_LOCAL_SINK);
    }
    widen(&emitter->twin->plan->shared_sink_bytes, check->covered_bytes);
    const char *offset = gs_block_field(emitter, GS_WORD, offsetof(gs_launch_header, shared_sink_offset));
    /* The mask changes nothing, but shows ptxas the alignment, so that it can still pair up accesses. */
    offset = gs_compute(emitter, GS_WORD, "and.b32", "%s, %d", offset, -SINK_GRANULE_BYTES);
    const char *sink = gs_compute(emitter, GS_WORD, "add.s32", "%s, %s", gs_dynamic_shared_base(emitter), offset);
    sink = gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", sink);
    return is_generic ? gs_compute(emitter, GS_DOUBLE, "cvta.shared.u64", "%s", sink) : sink;
}

static void redirect(const draft *at)
{
    gs_emitter *emitter = at->emitter;
    const gs_check *check = at->check;
    const char *sink = check->space == GS_PTX_PARAM ? gs_origin_base(emitter, check->value.origin, true)
                                                    : on_chip_sink(emitter, check);
    if (check->extent.first_offset)
        sink = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %" PRId64, sink, check->extent.first_offset);
    if (!at->address_is_wide)
        sink = gs_low_word(emitter, sink);
    gs_emit(emitter, "selp.b%d %s, %s, %s, %s", at->address_is_wide ? 64 : 32, gs_checked_address(emitter, check),
            at->address, sink, at->goes_ahead);
}

static void predicate(const draft *at, const char *executes)
{
    gs_emitter *emitter = at->emitter;
    gs_emit(emitter, "mov.b%d %s, %s", at->address_is_wide ? 64 : 32, gs_checked_address(emitter, at->check),
            at->address);
    gs_emit(emitter, "and.pred %s, %s, %s", gs_check_guard(emitter, at->check), at->goes_ahead,
            executes ? executes : at->goes_ahead);
}

static void report_at_once(const draft *at)
{
    gs_emitter *emitter = at->emitter;
    const gs_site_use *site = at->check->site;
    const char *go_on = gs_new_label(emitter);
    gs_emit(emitter, "@%s bra %s", at->is_fine, go_on);
    gs_failure failure = {.site = gs_compute(emitter, GS_WORD, "mov.b32", "%u", site->number)};
    failure.flags = gs_literal(emitter, GS_HAS_EVIDENCE);
    for (unsigned word = 0; word < GS_KEEP_COUNT; word++)
        failure.words[word] =
            gs_compute(emitter, GS_WORD, "mov.b32", "%s", site->site.kept_words >> word & 1 ? at->words[word] : "0");
    gs_emit_report(emitter, &failure, go_on);
    gs_emit_label(emitter, go_on);
}

static void conclude_memory_operand(draft *at, const char *is_skipped)
{
    gs_emitter *emitter = at->emitter;
    const gs_ptx_memory_operand *memory_operand = at->check->memory_operand;
    if (at->length) {
        const char *length = gs_compute(emitter, GS_DOUBLE, "min.u64", "%s, %u", at->length, UINT32_MAX);
        at->words[GS_KEEP_LENGTH] = gs_low_word(emitter, length);
    }
    if (!gs_is_predicated(emitter->twin, at->check))
        redirect(at);
    at->is_fine = gs_or(emitter, at->is_fine, is_skipped);
    gs_emit(emitter, "mov.pred %s, %s", gs_check_guard(emitter, at->check), gs_or(emitter, at->goes_ahead, is_skipped));
    /* The kernel may hang once a barrier has missed an arrival, or a faulty tensor load has run. */
    if (memory_operand->kind >= GS_OPERAND_BOX && memory_operand->access != GS_ACCESS_READ)
        report_at_once(at);
    else
        gs_emit_record(emitter, at->check->site, at->is_fine, at->words);
}

static draft test(gs_emitter *emitter, const gs_check *check)
{
    draft at = {.emitter = emitter, .check = check, .address = gs_address_of(emitter, check)};
    at.address_is_wide = check->base->kind != GS_PTX_REGISTER || check->base->reg->bits == 64;
    at.length = gs_operand_length(emitter, check->memory_operand);
    if (check->form == GS_FORM_INDEX)
        test_index(&at);
    else if (check->form == GS_FORM_WINDOW)
        test_window(&at);
    else
        test_bounds(&at);
    if (check->tests_alignment)
        test_alignment(&at);
    return at;
}

const char *gs_test_check(gs_emitter *emitter, const gs_check *check)
{
    return test(emitter, check).is_fine;
}

void gs_emit_check(gs_emitter *emitter, const gs_check *check)
{
    static const char *const forms[] = {"by index", "by offset", "by carried bounds", "by address", "by window"};
    const gs_ptx_statement *first = gs_statement_of(emitter->unit, check->members.items[0].statement);
    gs_text_printf(emitter->out, "\t// check %s: site %u, line %u, %zu access%s\n", forms[check->form],
                   check->site->number, first->location ? first->location->line : 0, check->members.count,
                   check->members.count == 1 ? "" : "es");
    draft at = test(emitter, check);

    const char *executes = NULL;
    if (first->guard)
        executes = gs_compute(emitter, GS_PREDICATE, first->guard_is_negated ? "not.pred" : "mov.pred", "%s",
                              first->guard->name);
    if (check->memory_operand)
        executes = gs_operand_is_accessed(emitter, check->memory_operand, executes);
    const char *is_skipped = gs_not(emitter, executes);
    if (gs_is_immediate(check)) {
        gs_emit_use(emitter, gs_arena_printf(emitter->twin->arena, "@%s ", gs_and(emitter, at.is_fine, executes)),
                    check);
        gs_emit(emitter, "mov.pred %s, %s", gs_check_guard(emitter, check), gs_or(emitter, at.is_fine, is_skipped));
        return;
    }
    find_way_ahead(&at);
    gs_emit_defusal(emitter, gs_or(emitter, at.goes_ahead, is_skipped));
    if (check->memory_operand) {
        conclude_memory_operand(&at, is_skipped);
        return;
    }
    if (gs_is_predicated(emitter->twin, check))
        predicate(&at, executes);
    else
        redirect(&at);
    gs_emit_record(emitter, check->site, gs_or(emitter, at.is_fine, is_skipped), at.words);
}
