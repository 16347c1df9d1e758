/* Code that keeps failures in registers, and reports them when the thread ends or comes to a flush point.
 *
 * A site's own record is empty while its marker word holds GS_NO_EVIDENCE. The pool has a bit for each of its sites,
 * and one record for the first that failed, whose marker is that site's number. */
#include "instrument/ptx/emit/emitter.h"

enum {
    BITS_PER_WORD = 32,
    CYCLES_BEFORE_TRAP = 400000,
    TRIPS_BETWEEN_FLUSHES = 1 << 16,
    FAILING_FLUSHES_BEFORE_EXIT = 16, /* a thread that still fails after all these trips would spin for ever */
};

static const struct {
    gs_ptx_operation operation;
    const char *name;
} endings[] = {{GS_PTX_RETURN, "ret"}, {GS_PTX_EXIT, "exit"}, {GS_PTX_TRAP, "trap"}};

static size_t pool_words(const gs_unit *unit)
{
    return (unit->first_immediate_site - unit->first_pooled_site + BITS_PER_WORD - 1) / BITS_PER_WORD;
}

static const char *word_of(gs_emitter *emitter, const gs_site_use *site, unsigned word)
{
    gs_arena *arena = emitter->twin->arena;
    return site->is_pooled ? gs_arena_printf(arena, "%%gs_pool%u", word)
                           : gs_arena_printf(arena, "%%gs_site%u_%u", site->number, word);
}

static bool keeps(const gs_site_use *site, unsigned word)
{
    return site->site.kept_words >> word & 1;
}

static const char *marker_of(gs_emitter *emitter, const gs_site_use *site)
{
    if (site->is_pooled)
        return "%gs_pool_site";
    return word_of(emitter, site, keeps(site, GS_KEEP_EVIDENCE_HIGH) ? GS_KEEP_EVIDENCE_HIGH : GS_KEEP_EVIDENCE_LOW);
}

/* The sites that stand for a record: each that has its own, and the first of the pool. */
static size_t record_count(const gs_unit *unit)
{
    return unit->first_pooled_site + (pool_words(unit) > 0);
}

static void empty_records(gs_emitter *emitter)
{
    const gs_unit *unit = emitter->unit;
    for (size_t i = 0; i < record_count(unit); i++)
        gs_emit(emitter, "mov.b32 %s, %#x", marker_of(emitter, unit->sites.items[i]), GS_NO_EVIDENCE);
    for (size_t i = 0; i < pool_words(unit); i++)
        gs_emit(emitter, "mov.b32 %%gs_failed%zu, 0", i);
}

void gs_emit_record_declarations(gs_emitter *emitter)
{
    const gs_unit *unit = emitter->unit;
    if (!unit->sites.count)
        return;
    for (size_t i = 0; i < unit->function->statements.count; i++)
        emitter->paces_loops |= unit->notes[i].paces_loop;
    gs_emit(emitter, ".reg .b32 %%gs_trips, %s, %%gs_pool_site, %%gs_failed<%zu>", GS_DEFUSED_REGISTER,
            pool_words(unit) + 1);
    gs_emit(emitter, "mov.b32 %%gs_trips, 0");
    gs_emit(emitter, "mov.b32 %s, 0", GS_DEFUSED_REGISTER);
    for (size_t i = 0; i < record_count(unit); i++) {
        const gs_site_use *site = unit->sites.items[i];
        for (unsigned word = 0; word < GS_KEEP_COUNT; word++)
            if (site->is_pooled || keeps(site, word)) {
                gs_emit(emitter, ".reg .b32 %s", word_of(emitter, site, word));
                gs_emit(emitter, "mov.b32 %s, 0", word_of(emitter, site, word));
            }
    }
    empty_records(emitter);
}

void gs_emit_record(gs_emitter *emitter, const gs_site_use *site, const char *is_fine, const char *const *words)
{
    const char *marker = marker_of(emitter, site);
    const char *leave =
        gs_compute(emitter, GS_PREDICATE, "setp.ne.or.b32", "%s, %#x, %s", marker, GS_NO_EVIDENCE, is_fine);
    for (unsigned word = 0; word < GS_KEEP_COUNT; word++)
        if (keeps(site, word)) {
            const char *kept = word_of(emitter, site, word);
            gs_emit(emitter, "selp.b32 %s, %s, %s, %s", kept, kept, words[word], leave);
        }
    if (!site->is_pooled)
        return;
    const gs_unit *unit = emitter->unit;
    uint32_t position = site->number - unit->sites.items[unit->first_pooled_site]->number;
    gs_emit(emitter, "selp.b32 %s, %s, %u, %s", marker, marker, site->number, leave);
    const char *bit = gs_compute(emitter, GS_WORD, "selp.b32", "0, %#x, %s", 1U << position % BITS_PER_WORD, is_fine);
    gs_emit(emitter, "or.b32 %%gs_failed%u, %%gs_failed%u, %s", position / BITS_PER_WORD, position / BITS_PER_WORD,
            bit);
}

void gs_emit_defusal(gs_emitter *emitter, const char *goes_ahead)
{
    if (emitter->paces_loops)
        gs_emit(emitter, "@!%s or.b32 %s, %s, 1", goes_ahead, GS_DEFUSED_REGISTER, GS_DEFUSED_REGISTER);
}

static const char *any_failure(gs_emitter *emitter)
{
    const char *any = NULL;
    for (size_t i = 0; i < record_count(emitter->unit); i++) {
        const char *marker = marker_of(emitter, emitter->unit->sites.items[i]);
        any = any ? gs_compute(emitter, GS_PREDICATE, "setp.ne.or.b32", "%s, %#x, %s", marker, GS_NO_EVIDENCE, any)
                  : gs_compute(emitter, GS_PREDICATE, "setp.ne.b32", "%s, %#x", marker, GS_NO_EVIDENCE);
    }
    return any;
}

static void take_words(gs_emitter *emitter, const gs_site_use *site, const gs_failure *failure)
{
    for (unsigned word = 0; word < GS_KEEP_COUNT; word++)
        gs_emit(emitter, "mov.b32 %s, %s", failure->words[word],
                site->is_pooled || keeps(site, word) ? word_of(emitter, site, word) : "0");
}

static const char *skip_if_equal(gs_emitter *emitter, const char *word, uint32_t value)
{
    const char *label = gs_new_label(emitter);
    gs_emit(emitter, "@%s bra %s", gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, %#x", word, value), label);
    return label;
}

static void take_own(gs_emitter *emitter, const gs_site_use *site, const gs_failure *failure, const char *taken)
{
    const char *is_empty = skip_if_equal(emitter, marker_of(emitter, site), GS_NO_EVIDENCE);
    take_words(emitter, site, failure);
    gs_emit(emitter, "mov.b32 %s, %u", failure->site, site->number);
    gs_emit(emitter, "mov.b32 %s, %d", failure->flags, GS_HAS_EVIDENCE);
    gs_emit(emitter, "mov.b32 %s, %#x", marker_of(emitter, site), GS_NO_EVIDENCE);
    gs_emit(emitter, "bra %s", taken);
    gs_emit_label(emitter, is_empty);
}

static void take_pooled(gs_emitter *emitter, size_t word, const gs_failure *failure, const char *taken)
{
    const gs_site_use *first = emitter->unit->sites.items[emitter->unit->first_pooled_site + word * BITS_PER_WORD];
    const char *bits = gs_arena_printf(emitter->twin->arena, "%%gs_failed%zu", word);
    const char *is_empty = skip_if_equal(emitter, bits, 0);
    const char *position = gs_compute(emitter, GS_WORD, "bfind.u32", "%s", bits);
    gs_emit(emitter, "xor.b32 %s, %s, %s", bits, bits, gs_compute(emitter, GS_WORD, "shl.b32", "1, %s", position));
    take_words(emitter, first, failure);
    gs_emit(emitter, "add.s32 %s, %s, %u", failure->site, position, first->number);
    gs_emit(emitter, "selp.b32 %s, %d, 0, %s", failure->flags, GS_HAS_EVIDENCE,
            gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, %s", failure->site, marker_of(emitter, first)));
    gs_emit(emitter, "bra %s", taken);
    gs_emit_label(emitter, is_empty);
}

/* A loop that takes one failure out of the records and reports it, until none is left. */
static void report_all(gs_emitter *emitter)
{
    const gs_unit *unit = emitter->unit;
    gs_failure failure = {.site = gs_new_register(emitter, GS_WORD)};
    failure.flags = gs_new_register(emitter, GS_WORD);
    for (unsigned word = 0; word < GS_KEEP_COUNT; word++)
        failure.words[word] = gs_new_register(emitter, GS_WORD);
    const char *next = gs_new_label(emitter);
    const char *taken = gs_new_label(emitter);
    const char *done = gs_new_label(emitter);
    gs_emit_label(emitter, next);
    for (size_t i = 0; i < unit->first_pooled_site; i++)
        take_own(emitter, unit->sites.items[i], &failure, taken);
    for (size_t word = 0; word < pool_words(unit); word++)
        take_pooled(emitter, word, &failure, taken);
    gs_emit(emitter, "bra %s", done);
    gs_emit_label(emitter, taken);
    gs_emit_report(emitter, &failure, next);
    gs_emit_label(emitter, done);
}

/* A trap ends the whole kernel, and with it whichever thread is still writing the record for this failure. */
static void give_others_time(gs_emitter *emitter)
{
    const char *start = gs_compute(emitter, GS_WORD, "mov.u32", "%%clock");
    const char *again = gs_new_label(emitter);
    gs_emit_label(emitter, again);
    const char *waited =
        gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s", gs_compute(emitter, GS_WORD, "mov.u32", "%%clock"), start);
    gs_emit(emitter, "@%s bra %s",
            gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %d", waited, CYCLES_BEFORE_TRAP), again);
}

static void report_and_forget_or_go_to(gs_emitter *emitter, const char *label)
{
    if (!record_count(emitter->unit))
        return;
    gs_emit(emitter, "@!%s bra %s", any_failure(emitter), label);
    report_all(emitter);
    empty_records(emitter);
}

static const char *any_failure_at_all(gs_emitter *emitter)
{
    return gs_or(emitter, any_failure(emitter), gs_has_counted_failure(emitter));
}

void gs_emit_flush(gs_emitter *emitter)
{
    if (!emitter->unit->sites.count)
        return;
    const char *is_reported = gs_new_label(emitter);
    const char *go_on = gs_new_label(emitter);
    gs_emit(emitter, "@!%s bra %s", any_failure_at_all(emitter), go_on);
    report_and_forget_or_go_to(emitter, is_reported);
    gs_emit_label(emitter, is_reported);
    give_others_time(emitter);
    gs_emit_label(emitter, go_on);
}

const char *gs_count_trip(gs_emitter *emitter)
{
    gs_emit(emitter, "add.s32 %%gs_trips, %%gs_trips, 1");
    return gs_has_bits(emitter, "%gs_trips", TRIPS_BETWEEN_FLUSHES - 1);
}

void gs_emit_loop_flush(gs_emitter *emitter)
{
    const char *go_on = gs_new_label(emitter);
    gs_emit(emitter, "@%s bra %s", gs_has_bits(emitter, "%gs_trips", TRIPS_BETWEEN_FLUSHES - 1), go_on);
    const char *is_reported = gs_new_label(emitter);
    report_and_forget_or_go_to(emitter, is_reported);
    gs_emit_label(emitter, is_reported);
    /* The lowest bit says that an access was defused since the last flush. The bits above it count such flushes, so the
     * addition counts this one and clears the bit. */
    gs_emit(emitter, "add.s32 %s, %s, %s", GS_DEFUSED_REGISTER, GS_DEFUSED_REGISTER,
            gs_compute(emitter, GS_WORD, "and.b32", "%s, 1", GS_DEFUSED_REGISTER));
    gs_emit(emitter, "@%s bra %s",
            gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %d", GS_DEFUSED_REGISTER,
                       2 * FAILING_FLUSHES_BEFORE_EXIT),
            go_on);
    if (emitter->twin->inlines_handlers)
        gs_emit_leave(emitter, GS_PTX_EXIT);
    else
        gs_emit(emitter, "exit");
    gs_emit_label(emitter, go_on);
}

void gs_emit_loop_pace(gs_emitter *emitter)
{
    if (!emitter->unit->sites.count)
        return;
    gs_cold_path flush = gs_branch_unless(emitter, gs_count_trip(emitter));
    gs_begin_cold_path(emitter, &flush);
    gs_emit_loop_flush(emitter);
    gs_end_cold_path(emitter, &flush);
}

void gs_emit_leave(gs_emitter *emitter, gs_ptx_operation how)
{
    for (size_t i = 0; i < GS_COUNT_OF(endings); i++) {
        if (endings[i].operation != how)
            continue;
        const char *has_news =
            how == GS_PTX_TRAP || emitter->twin->inlines_handlers ? any_failure_at_all(emitter) : any_failure(emitter);
        if (emitter->unit->notes_uses)
            has_news = gs_or(emitter, has_news,
                             gs_compute(emitter, GS_PREDICATE, "setp.ne.b32", "%s, 0", gs_watched_uses(emitter)));
        if (has_news) {
            emitter->used_endings |= 1U << i;
            gs_emit(emitter, "@%s bra $gs_report_and_%s", has_news, endings[i].name);
        }
        gs_emit(emitter, "%s", endings[i].name);
    }
}

void gs_emit_reporting_exits(gs_emitter *emitter)
{
    for (size_t i = 0; i < GS_COUNT_OF(endings); i++)
        if (emitter->used_endings >> i & 1) {
            gs_text_printf(emitter->out, "$gs_report_and_%s:\n", endings[i].name);
            if (record_count(emitter->unit))
                report_all(emitter);
            gs_emit_last_reports(emitter);
            if (endings[i].operation == GS_PTX_TRAP)
                give_others_time(emitter);
            gs_emit(emitter, "%s", endings[i].name);
        }
}
