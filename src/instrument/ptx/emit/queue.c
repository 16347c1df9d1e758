/* A twin that cannot call its handlers keeps a thread's failed accesses on the stack, and has one copy of the handler
 * for them where the function ends. Sites share a few slots. An access that was defused takes the slot from any other,
 * since it is an error for certain. */
#include <stddef.h>

#include "instrument/ptx/emit/emitter.h"

#define QUEUE "__gpusan_queue"
#define TAKEN GS_COUNTED_REGISTER "0"

/* TAKEN has a bit for each slot that is in use, and above those, one for each whose access was defused. */
enum { SLOTS = 8 };

typedef struct {
    uint64_t address, base, size, anchor;
    uint32_t tag, length, flags, unused;
} queue_slot;

void gs_declare_queue(gs_emitter *emitter)
{
    gs_emit(emitter, ".local .align 8 .b8 %s[%zu]", QUEUE, SLOTS * sizeof(queue_slot));
}

static void move(gs_emitter *emitter, const char *slot, size_t field, gs_register_kind kind, const char **value)
{
    if (*value)
        gs_emit(emitter, "st.local.u%d [%s+%zu], %s", kind == GS_WORD ? 32 : 64, slot, field, *value);
    else
        *value = gs_compute(emitter, kind, kind == GS_WORD ? "ld.local.u32" : "ld.local.u64", "[%s+%zu]", slot, field);
}

/* Stores the fields that have a register, and loads the others. */
static void move_all(gs_emitter *emitter, const char *index, gs_failed_access *access)
{
    const char *slot = gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, %zu, %s", index, sizeof(queue_slot),
                                  gs_compute(emitter, GS_DOUBLE, "mov.u64", "%s", QUEUE));
    move(emitter, slot, offsetof(queue_slot, address), GS_DOUBLE, &access->address);
    move(emitter, slot, offsetof(queue_slot, base), GS_DOUBLE, &access->bounds.base);
    move(emitter, slot, offsetof(queue_slot, size), GS_DOUBLE, &access->bounds.size);
    move(emitter, slot, offsetof(queue_slot, tag), GS_WORD, &access->bounds.tag);
    move(emitter, slot, offsetof(queue_slot, length), GS_WORD, &access->length);
    move(emitter, slot, offsetof(queue_slot, flags), GS_WORD, &access->flags);
    if (emitter->twin->has_distances)
        move(emitter, slot, offsetof(queue_slot, anchor), GS_DOUBLE, &access->anchor);
}

void gs_queue_failure(gs_emitter *emitter, const gs_site_use *site, const gs_failed_access *access,
                      const char *goes_ahead)
{
    uint32_t index = site->number % SLOTS;
    const char *is_kept = gs_new_label(emitter);
    const char *length = gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", access->length);
    const char *is_fine = gs_and(emitter, goes_ahead, gs_bounds_hold(emitter, access->bounds, access->address, length));
    const char *claim =
        gs_compute(emitter, GS_WORD, "selp.b32", "%u, %u, %s", 1U << index, (1U << SLOTS | 1) << index, goes_ahead);
    const char *taken = gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", TAKEN, claim);
    gs_emit(emitter, "@%s bra %s",
            gs_compute(emitter, GS_PREDICATE, "setp.eq.or.b32", "%s, %s, %s", taken, TAKEN, is_fine), is_kept);
    gs_emit(emitter, "mov.b32 %s, %s", TAKEN, taken);
    gs_failed_access kept = *access;
    move_all(emitter, gs_compute(emitter, GS_WORD, "mov.b32", "%u", index), &kept);
    gs_emit_label(emitter, is_kept);
}

void gs_report_queue(gs_emitter *emitter)
{
    const char *next = gs_new_label(emitter);
    const char *done = gs_new_label(emitter);
    const char *left = gs_compute(emitter, GS_WORD, "and.b32", "%s, %u", TAKEN, (1U << SLOTS) - 1);
    gs_emit_label(emitter, next);
    gs_emit(emitter, "@%s bra %s", gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", left), done);
    const char *index = gs_compute(emitter, GS_WORD, "bfind.u32", "%s", left);
    gs_emit(emitter, "xor.b32 %s, %s, %s", left, left, gs_compute(emitter, GS_WORD, "shl.b32", "1, %s", index));
    gs_failed_access access = {0};
    move_all(emitter, index, &access);
    gs_emit_failure_handler(emitter, &access);
    gs_emit(emitter, "bra %s", next);
    gs_emit_label(emitter, done);
}
