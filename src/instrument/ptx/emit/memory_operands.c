/* Instructions that access memory in special ways (ptx/memory_operands.h), with a check for each address.
 *
 * Small copies and matrices sit in tight loops, so a failed one goes to a sink, as loads and stores do. The others are
 * too large for a sink, or would fault in one, and are skipped. Whoever waits for them is then told that they are
 * done. */
#include <inttypes.h>

#include "instrument/ptx/emit/emitter.h"
#include "ptx/print.h"

static const char *predicate_of(gs_emitter *emitter, const gs_ptx_register *reg, bool is_negated)
{
    return reg ? gs_compute(emitter, GS_PREDICATE, is_negated ? "not.pred" : "mov.pred", "%s", reg->name) : NULL;
}

const char *gs_operand_length(gs_emitter *emitter, const gs_ptx_memory_operand *memory_operand)
{
    if (!memory_operand || !memory_operand->count)
        return NULL;
    if (memory_operand->count->bits == 64)
        return memory_operand->count->name;
    bool is_in_bytes = memory_operand->bits_per_count % 8 == 0;
    const char *length = gs_compute(emitter, GS_DOUBLE, "mul.wide.u32", "%s, %u", memory_operand->count->name,
                                    memory_operand->bits_per_count / (is_in_bytes ? 8 : 1));
    if (!is_in_bytes)
        length = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, 3", length);
    return gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRIu64, length, memory_operand->size_bytes);
}

const char *gs_operand_is_accessed(gs_emitter *emitter, const gs_ptx_memory_operand *memory_operand,
                                   const char *executes)
{
    if (memory_operand->is_spared)
        executes = gs_and(emitter, executes,
                          predicate_of(emitter, memory_operand->is_spared->reg, !memory_operand->is_spared->prefix));
    if (memory_operand->count && !memory_operand->size_bytes)
        executes =
            gs_and(emitter, executes,
                   gs_compute(emitter, GS_PREDICATE, memory_operand->count->bits == 64 ? "setp.ne.b64" : "setp.ne.b32",
                              "%s, 0", memory_operand->count->name));
    if (!memory_operand->lanes)
        return executes;
    const char *lane = gs_compute(emitter, GS_WORD, "mov.u32", "%%laneid");
    return gs_and(emitter, executes,
                  gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %u", lane, memory_operand->lanes));
}

typedef struct {
    gs_emitter *emitter;
    const gs_ptx_statement *original;
    gs_ptx_statement *changed;
    const gs_memory_operands *memory_operands;
    const char *is_fine;         /* of all the checks that can stop the instruction; NULL if there are none */
    const char *barrier_is_fine; /* NULL if it is in every launch */
} defusal;

static const char *text_of(gs_emitter *emitter, const gs_ptx_operand *operand)
{
    if (operand->kind == GS_PTX_INTEGER)
        return gs_literal(emitter, operand->value);
    if (operand->kind == GS_PTX_REGISTER)
        return operand->reg->name;
    return operand->kind == GS_PTX_VARIABLE ? operand->variable->name : "_";
}

/* With no stride, all of a failed matrix's rows fall on the sink. */
static void collapse_matrix(const defusal *at, const gs_ptx_memory_operand *memory_operand, const char *is_fine)
{
    const char *stride =
        memory_operand->count ? memory_operand->count->name : gs_literal(at->emitter, memory_operand->stride);
    at->changed->operands[2] = (gs_ptx_operand){
        .kind = GS_PTX_NAME, .name = gs_compute(at->emitter, GS_WORD, "selp.b32", "%s, 0, %s", stride, is_fine)};
    at->changed->operand_count = 3;
}

static void check_memory_operand(defusal *at, const gs_ptx_memory_operand *memory_operand, const gs_check *check)
{
    gs_emitter *emitter = at->emitter;
    if (check->memory_operand == memory_operand) {
        gs_emit_check(emitter, check);
        if (gs_is_immediate(check))
            gs_emit_failure(emitter, check, check->members.items);
    }
    if (check->site->is_suppressed)
        return;
    const char *is_fine = gs_check_guard(emitter, check);
    if (!gs_is_predicated(emitter->twin, check)) {
        at->changed->operands[memory_operand->position].items[0] =
            (gs_ptx_operand){.kind = GS_PTX_NAME, .name = gs_checked_address(emitter, check)};
        if (memory_operand->kind == GS_OPERAND_MATRIX)
            collapse_matrix(at, memory_operand, is_fine);
        return;
    }
    /* A faulty tensor load still runs, since only the tensor map knows how many bytes its barrier waits for. It has
     * been reported already. */
    if (memory_operand->kind == GS_OPERAND_BOX && memory_operand->access == GS_ACCESS_WRITE)
        return;
    if (memory_operand->kind == GS_OPERAND_ROW || memory_operand->kind == GS_OPERAND_MATRIX)
        is_fine = gs_compute(emitter, GS_PREDICATE, "vote.sync.all.pred", "%s, -1", is_fine);
    if (memory_operand->kind == GS_OPERAND_BARRIER)
        at->barrier_is_fine = is_fine;
    at->is_fine = gs_and(emitter, at->is_fine, is_fine);
}

static void complete_in_each_block(const defusal *at, const char *barrier, const char *bytes, const char *mask)
{
    gs_emitter *emitter = at->emitter;
    const char *blocks = gs_compute(emitter, GS_WORD, "cvt.u32.u16", "%s", mask);
    const char *again = gs_new_label(emitter);
    const char *done = gs_new_label(emitter);
    gs_emit_label(emitter, again);
    gs_emit(emitter, "@%s bra %s", gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", blocks), done);
    const char *rank = gs_compute(emitter, GS_WORD, "bfind.u32", "%s", blocks);
    gs_emit(emitter, "xor.b32 %s, %s, %s", blocks, blocks, gs_compute(emitter, GS_WORD, "shl.b32", "1, %s", rank));
    gs_emit(emitter, "mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%s], %s",
            gs_compute(emitter, GS_WORD, "mapa.shared::cluster.u32", "%s, %s", barrier, rank), bytes);
    gs_emit(emitter, "bra %s", again);
    gs_emit_label(emitter, done);
}

/* Its address among the cluster's shared memory. */
static const char *barrier_address(const defusal *at, const gs_ptx_memory_operand *barrier)
{
    gs_emitter *emitter = at->emitter;
    const gs_ptx_operand *operand = &at->original->operands[barrier->position];
    const gs_ptx_operand *base = operand->items;
    const char *address = text_of(emitter, base);
    if (base->kind != GS_PTX_REGISTER)
        address = gs_compute(emitter, GS_WORD, "mov.u32", "%s", address);
    else if (barrier->space == GS_PTX_GENERIC)
        address = gs_compute(emitter, GS_DOUBLE, "cvta.to.shared::cluster.u64", "%s", address);
    if (base->kind == GS_PTX_REGISTER && base->reg->bits == 64)
        address = gs_compute(emitter, GS_WORD, "cvt.u32.u64", "%s", address);
    return gs_compute(emitter, GS_WORD, "add.s32", "%s, %d", address, (int32_t)operand->value);
}

static void complete_transfer(const defusal *at, const gs_ptx_memory_operand *barrier, const char *is_skipped)
{
    gs_emitter *emitter = at->emitter;
    const gs_ptx_memory_operand *data = &at->memory_operands->items[0];
    const char *bytes = data->count ? data->count->name : gs_literal(emitter, (int64_t)data->size_bytes);
    const char *after = gs_new_label(emitter);
    gs_emit(emitter, "@!%s bra %s", gs_and(emitter, is_skipped, at->barrier_is_fine), after);
    const char *address = barrier_address(at, barrier);
    if (gs_ptx_has_modifier(at->original->text, ".multicast::cluster"))
        complete_in_each_block(at, address, bytes,
                               text_of(emitter, gs_ptx_operand_at(at->original, barrier->position + 1)));
    else
        gs_emit(emitter, "mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%s], %s", address, bytes);
    gs_emit_label(emitter, after);
}

/* A wait at a barrier that is not there ends at once. */
static void give_result(const defusal *at, const char *is_skipped)
{
    const gs_ptx_operand *result = gs_ptx_destination(at->original);
    if (result && result->kind == GS_PTX_REGISTER && result->reg->bits == 1)
        gs_emit(at->emitter, "or.pred %s, %s, %s", result->reg->name, result->reg->name, is_skipped);
}

void gs_emit_special_access(gs_emitter *emitter, size_t index, gs_ptx_statement *changed)
{
    const gs_ptx_statement *original = gs_statement_of(emitter->unit, index);
    const gs_memory_operands *memory_operands = emitter->unit->notes[index].memory_operands;
    defusal at = {.emitter = emitter, .original = original, .changed = changed, .memory_operands = memory_operands};
    for (size_t i = 0; i < memory_operands->count; i++)
        if (memory_operands->checks[i])
            check_memory_operand(&at, &memory_operands->items[i], memory_operands->checks[i]);
    if (memory_operands->tensor)
        gs_emit_tensor_check(emitter, index);
    gs_make_way(emitter, index);
    if (!at.is_fine) {
        gs_ptx_print_statement(emitter->out, changed);
        gs_emit_map_step(emitter, index, changed);
        return;
    }
    const char *executes = predicate_of(emitter, original->guard, original->guard_is_negated);
    gs_ptx_register guard = {.name = gs_and(emitter, executes, at.is_fine)};
    changed->guard = &guard;
    changed->guard_is_negated = false;
    gs_ptx_print_statement(emitter->out, changed);
    gs_emit_map_step(emitter, index, changed);
    changed->guard = NULL;

    const char *is_skipped = gs_and(emitter, executes, gs_compute(emitter, GS_PREDICATE, "not.pred", "%s", at.is_fine));
    const gs_ptx_memory_operand *last = &memory_operands->items[memory_operands->count - 1];
    if (last->kind == GS_OPERAND_BARRIER && memory_operands->items[0].kind == GS_OPERAND_RANGE)
        complete_transfer(&at, last, is_skipped);
    give_result(&at, is_skipped);
}

/* The bounds move as far as the pointer did. A block that the cluster lacks has no memory at all. */
void gs_emit_mapping(gs_emitter *emitter, size_t index, const gs_ptx_statement *changed)
{
    const gs_ptx_operand *result = gs_ptx_operand_at(changed, 0);
    if (result->kind != GS_PTX_REGISTER || !emitter->unit->needs_bounds[result->reg->index]) {
        gs_ptx_print_statement(emitter->out, changed);
        return;
    }
    const gs_ptx_operand *source = gs_ptx_operand_at(changed, 1);
    bool is_wide = result->reg->bits == 64;
    gs_register_kind kind = is_wide ? GS_DOUBLE : GS_WORD;
    const char *before = gs_compute(emitter, kind, is_wide ? "mov.u64" : "mov.u32", "%s", text_of(emitter, source));
    const char *rank = gs_compute(emitter, GS_WORD, "mov.u32", "%s", text_of(emitter, gs_ptx_operand_at(changed, 2)));
    const char *exists = gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %s", rank,
                                    gs_compute(emitter, GS_WORD, "mov.u32", "%%cluster_nctarank"));
    gs_ptx_print_statement(emitter->out, changed);
    gs_emit_carried_bounds(emitter, index);
    const char *distance =
        gs_compute(emitter, kind, is_wide ? "sub.s64" : "sub.s32", "%s, %s", result->reg->name, before);
    if (!is_wide)
        distance = gs_compute(emitter, GS_DOUBLE, "cvt.s64.s32", "%s", distance);
    if (source->kind == GS_PTX_VARIABLE && source->value)
        distance = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %" PRId64, distance, source->value);
    gs_bounds_text bounds = gs_bounds_beside(emitter, result->reg);
    const char *guard = gs_guard_of(emitter, changed);
    gs_emit(emitter, "%sadd.s64 %s, %s, %s", guard, bounds.base, bounds.base, distance);
    gs_emit(emitter, "%sselp.b64 %s, %s, 0, %s", guard, bounds.size, bounds.size, exists);
}
