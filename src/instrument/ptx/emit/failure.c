/* What follows a failed check of global memory. The thread branches to a call of the handler (handlers.c), which
 * reports the access and says whether it goes ahead. If not, it goes to a sink.
 *
 * Where a branch could change a result, the thread finds that out in line, and calls the handler later. */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/emit/emitter.h"

enum { BITS_PER_WORD = 32 };

static size_t counted_words(const gs_emitter *emitter)
{
    size_t sites = emitter->unit->sites.count - emitter->unit->first_immediate_site;
    return emitter->twin->inlines_handlers ? sites > 0 : (sites + BITS_PER_WORD - 1) / BITS_PER_WORD;
}

/* A thread counts once at each site, so it keeps a bit for each. */
void gs_declare_failure_state(gs_emitter *emitter)
{
    for (size_t i = 0; i < counted_words(emitter); i++) {
        gs_emit(emitter, ".reg .b32 %s%zu", GS_COUNTED_REGISTER, i);
        gs_emit(emitter, "mov.b32 %s%zu, 0", GS_COUNTED_REGISTER, i);
    }
    if (emitter->twin->inlines_handlers && counted_words(emitter))
        gs_declare_queue(emitter);
    if (emitter->unit->notes_uses) {
        gs_emit(emitter, ".reg .b32 %s", GS_USED_TAGS_REGISTER);
        gs_emit(emitter, "mov.b32 %s, 0", GS_USED_TAGS_REGISTER);
    }
}

const char *gs_has_counted_failure(gs_emitter *emitter)
{
    const char *any = NULL;
    for (size_t i = 0; i < counted_words(emitter); i++)
        any = gs_or(emitter, any, gs_compute(emitter, GS_PREDICATE, "setp.ne.b32", "%s%zu, 0", GS_COUNTED_REGISTER, i));
    return any;
}

void gs_emit_use_of_tag(gs_emitter *emitter, const char *guard, const char *tag)
{
    gs_emit(emitter, "%sor.b32 %s, %s, %s", guard, GS_USED_TAGS_REGISTER, GS_USED_TAGS_REGISTER, tag);
}

void gs_emit_use(gs_emitter *emitter, const char *guard, const gs_check *check)
{
    if (check->form == GS_FORM_VARYING && emitter->twin->carries_tags)
        gs_emit_use_of_tag(emitter, guard, gs_bounds_beside(emitter, check->base->reg).tag);
    else if (check->form != GS_FORM_VARYING && gs_tag_of(check->value.origin))
        gs_emit_use_of_tag(emitter, guard, gs_literal(emitter, gs_tag_of(check->value.origin)));
}

const char *gs_watched_uses(gs_emitter *emitter)
{
    const char *loose = gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, loose_inputs));
    const char *reported = gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, reported_inputs));
    return gs_compute(emitter, GS_WORD, "and.b32", "%s, %s", GS_USED_TAGS_REGISTER,
                      gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", loose, reported));
}

void gs_emit_last_reports(gs_emitter *emitter)
{
    if (emitter->twin->inlines_handlers && counted_words(emitter))
        gs_report_queue(emitter);
    const char *tags = emitter->unit->notes_uses ? gs_watched_uses(emitter) : NULL;
    if (tags && emitter->twin->inlines_handlers)
        gs_emit_use_handler(emitter, tags);
    else if (tags)
        gs_emit(emitter, "call %s%s, (%s, %s)", GS_USE_HANDLER, emitter->twin->suffix, gs_block_address(emitter), tags);
}

static const char *copy_of(gs_emitter *emitter, gs_register_kind kind, const char *value)
{
    return gs_compute(emitter, kind, kind == GS_WORD ? "mov.b32" : "mov.b64", "%s", value ? value : "0");
}

static const char *anchor_of(gs_emitter *emitter, const gs_check *check)
{
    const gs_ptx_register *distance = check->distance;
    if (!distance)
        return copy_of(emitter, GS_DOUBLE, NULL);
    size_t input = gs_input_offset((size_t)check->value.origin->input);
    const char *pointer = gs_load_block_field(emitter, GS_DOUBLE, input + offsetof(gs_bounds, pointer));
    return gs_compute(emitter, GS_DOUBLE, distance->bits == 64 ? "mad.lo.s64" : "mad.wide.s32", "%s, %" PRId64 ", %s",
                      distance->name, check->distance_scale, pointer);
}

/* Copies the access into new registers, so that it stays valid when the program overwrites its own. */
static gs_failed_access describe(gs_emitter *emitter, const gs_check *check, const gs_member *member, const char *base)
{
    const gs_ptx_memory_operand *memory_operand = check->memory_operand;
    gs_failed_access access = {
        .address = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, base, member->used_offset)};
    const char *length = gs_operand_length(emitter, memory_operand);
    access.length = length
                        ? gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "min.u64", "%s, %u", length, UINT32_MAX))
                        : copy_of(emitter, GS_WORD, gs_literal(emitter, member->used_bytes));
    const char *start =
        gs_compute(emitter, GS_WORD, "add.s32", "%s, %d", gs_low_word(emitter, base), (int32_t)member->offset);
    const char *misalignment = gs_compute(emitter, GS_WORD, "and.b32", "%s, %u", start,
                                          (check->extent.width_bytes - 1) & GS_ACCESS_MISALIGNMENT);
    access.flags =
        gs_compute(emitter, GS_WORD, "or.b32", "%s, %u", misalignment,
                   check->site->number << GS_ACCESS_SITE_SHIFT |
                       (memory_operand && memory_operand->kind != GS_OPERAND_PIECE ? GS_ACCESS_IS_RANGE : 0));
    const char *lowest = check->extent.span_bytes > 0
                             ? access.address
                             : gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, base, check->extent.low);
    gs_bounds_text bounds = gs_checked_bounds(emitter, check, lowest);
    access.bounds.base = copy_of(emitter, GS_DOUBLE, bounds.base);
    access.bounds.size = copy_of(emitter, GS_DOUBLE, bounds.size);
    access.bounds.tag = copy_of(emitter, GS_WORD, bounds.tag);
    access.anchor = emitter->twin->has_distances ? anchor_of(emitter, check) : NULL;
    return access;
}

/* Returns whether the access goes ahead. */
static const char *call_handler(gs_emitter *emitter, const gs_site_use *site, const gs_failed_access *access)
{
    const gs_unit *unit = emitter->unit;
    gs_rewrite_state *twin = emitter->twin;
    uint32_t position = site->number - unit->sites.items[unit->first_immediate_site]->number;
    const char *counted = gs_arena_printf(twin->arena, "%s%u", GS_COUNTED_REGISTER, position / BITS_PER_WORD);
    uint32_t bit = 1U << position % BITS_PER_WORD;
    const char *flags = copy_of(emitter, GS_WORD, access->flags);
    gs_emit(emitter, "@%s or.b32 %s, %s, %d", gs_has_bits(emitter, counted, bit), flags, flags, GS_ACCESS_IS_COUNTED);
    const char *callers = twin->units.count > 1 ? copy_of(emitter, GS_DOUBLE, gs_callers_of(emitter)) : NULL;
    const char *result = gs_new_register(emitter, GS_WORD);
    gs_emit(emitter, "call (%s), %s%s, (%s, %s, %s, %s, %s, %s, %s%s%s%s%s)", result, GS_FAILURE_HANDLER, twin->suffix,
            gs_block_address(emitter), access->address, access->bounds.base, access->bounds.size, access->bounds.tag,
            access->length, flags, callers ? ", " : "", callers ? callers : "", access->anchor ? ", " : "",
            access->anchor ? access->anchor : "");
    gs_emit(emitter, "@%s or.b32 %s, %s, %#x", gs_has_bits(emitter, result, GS_WAS_COUNTED), counted, counted, bit);
    return gs_has_bits(emitter, result, GS_GOES_AHEAD);
}

/* A queue would be lost if the access faulted. */
void gs_report_at_once(gs_emitter *emitter, const gs_site_use *site, const gs_failed_access *access)
{
    if (emitter->twin->inlines_handlers)
        gs_emit_failure_handler(emitter, access);
    else
        call_handler(emitter, site, access);
}

void gs_emit_late_reports(gs_emitter *emitter)
{
    GS_EACH (const gs_late_report, late, emitter->schedule.late_reports) {
        const char *go_on = gs_new_label(emitter);
        gs_emit(emitter, "@%s bra %s", late->passes, go_on);
        if (emitter->twin->inlines_handlers)
            gs_queue_failure(emitter, late->site, &late->access, late->goes_ahead);
        else
            call_handler(emitter, late->site, &late->access);
        gs_emit_label(emitter, go_on);
    }
    emitter->schedule.late_reports.count = 0;
}

/* Adds what the handler cannot know: a load that shared a failed check may be inside its object, and a pointer to this
 * thread's stack may have led to another of its arrays. */
static const char *complete(gs_emitter *emitter, const gs_check *check, const gs_failed_access *access,
                            const char *goes_ahead)
{
    if (check->members.count > 1) {
        const char *is_inside = gs_bounds_hold(emitter, access->bounds, access->address, "1");
        const gs_ptx_statement *first = gs_statement_of(emitter->unit, check->members.items[0].statement);
        if (first->guard)
            is_inside = gs_and(emitter, is_inside, gs_not(emitter, gs_check_guard(emitter, check)));
        gs_emit_use(emitter, gs_arena_printf(emitter->twin->arena, "@%s ", is_inside), check);
    }
    const char *is_in_frame = check->value.may_be_on_chip && !check->memory_operand
                                  ? gs_is_in_live_frame(emitter, access->address, true)
                                  : NULL;
    if (!is_in_frame)
        return goes_ahead;
    is_in_frame =
        gs_and(emitter, is_in_frame, gs_compute(emitter, GS_PREDICATE, "isspacep.local", "%s", access->bounds.base));
    const char *is_aligned = gs_not(emitter, gs_has_bits(emitter, access->flags, GS_ACCESS_MISALIGNMENT));
    return gs_or(emitter, goes_ahead, gs_and(emitter, is_in_frame, is_aligned));
}

static void redirect(gs_emitter *emitter, const gs_check *check, const gs_member *member, const char *base,
                     const char *goes_ahead)
{
    gs_emit_defusal(emitter, goes_ahead);
    if (check->memory_operand)
        gs_emit(emitter, "mov.pred %s, %s", gs_check_guard(emitter, check), goes_ahead);
    const char *sink = gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, sink));
    sink = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, sink,
                      (check->access == GS_ACCESS_READ ? 0 : GS_SINK_HALF_BYTES) - member->offset);
    gs_emit(emitter, "selp.b64 %s, %s, %s, %s", gs_checked_address(emitter, check), base, sink, goes_ahead);
}

static void decide_in_line(gs_emitter *emitter, const gs_check *check, const gs_member *member, const char *base)
{
    gs_late_report late = {.site = check->site};
    late.passes = gs_compute(emitter, GS_PREDICATE, "mov.pred", "%s", gs_check_guard(emitter, check));
    late.access = describe(emitter, check, member, base);
    late.goes_ahead = gs_or(emitter, late.passes, gs_find_landing(emitter, &late.access, late.passes).goes_ahead);
    redirect(emitter, check, member, base, complete(emitter, check, &late.access, late.goes_ahead));
    *GS_PUSH(emitter->twin->arena, emitter->schedule.late_reports) = late;
}

void gs_emit_failure(gs_emitter *emitter, const gs_check *check, const gs_member *member)
{
    const char *base = gs_address_of(emitter, check);
    if (!gs_may_branch(emitter, member->statement)) {
        decide_in_line(emitter, check, member, base);
        return;
    }
    gs_emit_late_reports(emitter);
    const char *go_on = gs_new_label(emitter);
    gs_emit(emitter, "mov.b64 %s, %s", gs_checked_address(emitter, check), base);
    gs_emit(emitter, "@%s bra %s", gs_check_guard(emitter, check), go_on);
    gs_failed_access access = describe(emitter, check, member, base);
    const char *goes_ahead = emitter->twin->inlines_handlers ? gs_find_landing(emitter, &access, NULL).goes_ahead
                                                             : call_handler(emitter, check->site, &access);
    if (emitter->twin->inlines_handlers)
        gs_queue_failure(emitter, check->site, &access, goes_ahead);
    redirect(emitter, check, member, base, complete(emitter, check, &access, goes_ahead));
    gs_emit_label(emitter, go_on);
}
