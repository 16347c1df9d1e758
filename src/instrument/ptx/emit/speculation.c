/* Speculation. Where a loop loads a pointer and then goes through it, nothing can be tested ahead, and the branches of
 * a lookup and two checks make each load wait for the one before. So such a run of code is first tried with no branch:
 * bounds are guessed with one load, and each access is predicated on its test. Only the last may be a write.
 *
 * If any test has failed, the registers are put back and the run is repeated with the usual checks. So an attempt
 * reports nothing, and may fail for an access that is fine. */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/emit/lookup.h"
#include "instrument/ptx/emit/pointer_runs.h"

enum { BITS_PER_WORD = 32, MANY_GUESSES = 4 };

/* A pointer that an attempt has loaded. */
typedef struct {
    gs_bounds_guess guess;
    bool is_followed;
    gs_bounds_text bounds; /* its true ones, once they are needed */
} loaded_pointer;

/* What a register holds. Either may be NULL. */
typedef struct {
    loaded_pointer *source; /* of its bounds */
    const char *is_valid;   /* a predicate, false if it comes from a load that was left out */
} contents;

typedef struct {
    gs_guess_kind object; /* of a virtual call */
    gs_guess_kind others;
} guesses;

typedef struct {
    gs_emitter *emitter;
    const gs_pointer_run *run;
    guesses kinds;
    contents *registers; /* one for each of the run's */
    size_t statement, guess_count;
    const char *is_valid;   /* for the present statement */
    const char *has_failed; /* a word */
} attempt;

static contents *contents_of(const attempt *at, const gs_ptx_register *reg)
{
    return &at->registers[gs_place_in_run(at->run, reg)];
}

static const char *both(gs_emitter *emitter, const char *a, const char *b)
{
    return a == b ? a : gs_and(emitter, a, b);
}

/* A word, since ptxas would keep all the predicates until the end of the run. */
static void fail_unless(const attempt *at, const char *passes)
{
    if (passes)
        gs_emit(at->emitter, "@!%s mov.b32 %s, 1", passes, at->has_failed);
}

static void require_valid(const gs_ptx_operand *leaf, void *context)
{
    attempt *at = context;
    if (leaf->kind == GS_PTX_REGISTER)
        at->is_valid = both(at->emitter, at->is_valid, contents_of(at, leaf->reg)->is_valid);
}

static void finish_result(const gs_ptx_operand *result, void *context)
{
    attempt *at = context;
    gs_emitter *emitter = at->emitter;
    if (result->kind != GS_PTX_REGISTER)
        return;
    contents *written = contents_of(at, result->reg);
    written->is_valid = at->is_valid;
    if (!emitter->unit->needs_bounds[result->reg->index])
        return;
    gs_run_source from = gs_source_in_run(emitter, at->statement, result);
    written->source = from.carrier ? contents_of(at, from.carrier)->source : NULL;
    if (from.is_looked_up) {
        size_t here = at->statement + 1;
        gs_guess_kind kind = here == at->run->table_looked_up_at    ? GS_GUESS_UNKNOWN
                             : here == at->run->object_looked_up_at ? at->kinds.object
                                                                    : at->kinds.others;
        emitter->twin->guesses_many |= ++at->guess_count >= MANY_GUESSES;
        written->source = GS_NEW(emitter->twin->arena, loaded_pointer, 1);
        written->source->guess = gs_guess_bounds(emitter, kind, result->reg->name);
    } else if (!written->source) {
        gs_move_bounds(emitter, "", gs_bounds_beside(emitter, result->reg),
                       from.carrier ? gs_bounds_beside(emitter, from.carrier)
                                    : gs_origin_bounds(emitter, from.origin, from.is_relative));
    }
}

static bool is_near_argument(const gs_check *check)
{
    return check->form == GS_FORM_OFFSET && check->limit != GS_NONE && !check->tests_alignment &&
           check->base->kind == GS_PTX_REGISTER && gs_value_range_is_within(check->value.range, 0, INT32_MAX);
}

/* How far from its argument the check's address may lie. */
static const char *room_for(gs_emitter *emitter, const gs_check *check)
{
    int64_t key[] = {check->limit, check->extent.low};
    gs_string_map_item *known = gs_string_map_entry(emitter->twin->arena, &emitter->fields, key, sizeof key);
    if (known->value)
        return known->value;
    emitter->out = emitter->prologue;
    size_t input = gs_input_offset((size_t)check->value.origin->input);
    const char *pointer = gs_block_field(emitter, GS_DOUBLE, input + offsetof(gs_bounds, pointer));
    const char *count = gs_block_field(emitter, GS_DOUBLE, gs_limit_offset(emitter->twin->plan, (size_t)check->limit));
    const char *start = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", pointer,
                                   gs_origin_base(emitter, check->value.origin, false));
    start = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, start, check->extent.low);
    const char *room = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", count,
                                  gs_compute(emitter, GS_DOUBLE, "min.u64", "%s, %s", start, count));
    room = gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "min.u64", "%s, %u", room, UINT32_MAX));
    emitter->out = emitter->body;
    return known->value = (void *)room;
}

static const char *test_near_argument(gs_emitter *emitter, const gs_check *check)
{
    size_t input = gs_input_offset((size_t)check->value.origin->input);
    const char *pointer = gs_block_field(emitter, GS_DOUBLE, input + offsetof(gs_bounds, pointer));
    const char *distance = gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s",
                                      gs_low_word(emitter, check->base->reg->name), gs_low_word(emitter, pointer));
    return gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %s", distance, room_for(emitter, check));
}

static loaded_pointer *source_of(attempt *at, const gs_check *check)
{
    return check && check->form == GS_FORM_VARYING ? contents_of(at, check->base->reg)->source : NULL;
}

static const char *test(attempt *at, const gs_check *check)
{
    loaded_pointer *source = source_of(at, check);
    if (!source)
        return is_near_argument(check) ? test_near_argument(at->emitter, check) : gs_test_check(at->emitter, check);
    source->is_followed = true;
    return gs_test_guess(at->emitter, &source->guess, check);
}

/* Returns a predicate, or NULL if the access needs no test here. */
static const char *test_access(attempt *at, const gs_check *check)
{
    gs_emitter *emitter = at->emitter;
    size_t first = check->members.items[0].statement;
    bool is_made_here = first >= at->run->first && first <= at->statement;
    /* Such an access uses the address that was chosen before the run. */
    if (!is_made_here && (!gs_is_immediate(check) || check->members.count == 1))
        return NULL;
    bool is_tested_ahead = emitter->copied_loop && emitter->is_tested_ahead[check->number];
    const char *guard = gs_check_guard(emitter, check);
    gs_emit(emitter, "mov.b%d %s, %s", check->base->kind == GS_PTX_REGISTER ? (int)check->base->reg->bits : 64,
            gs_checked_address(emitter, check), gs_address_of(emitter, check));
    if (first == at->statement) {
        gs_emit(emitter, "mov.pred %s, %s", guard, is_tested_ahead ? "1" : test(at, check));
        if (gs_is_immediate(check) && !source_of(at, check))
            gs_emit_use(emitter, "", check);
    }
    const char *passes = is_tested_ahead ? NULL : gs_compute(emitter, GS_PREDICATE, "mov.pred", "%s", guard);
    if (first == at->statement || !is_made_here)
        fail_unless(at, passes);
    return passes;
}

/* Where the register's bounds were guessed from, if they are needed after the run. Else NULL. */
static loaded_pointer *surviving_source(const attempt *at, const gs_run_register *each)
{
    bool is_read_elsewhere = each->inner_reads != at->emitter->unit->flow.usage[each->reg->index].read_count;
    return is_read_elsewhere ? contents_of(at, each->reg)->source : NULL;
}

/* A pointer that was not followed may well be null, which must not fail the attempt. */
static void require_exact_bounds(const attempt *at)
{
    GS_EACH (const gs_run_register, each, at->run->registers) {
        loaded_pointer *source = surviving_source(at, each);
        if (!source || !source->is_followed || !source->guess.is_exact || source->bounds.base)
            continue;
        if (source->guess.is_exact != source->guess.applies)
            fail_unless(at, source->guess.is_exact);
        source->bounds = source->guess.bounds;
        source->bounds.tag = gs_tag_unless_equal(at->emitter, source->guess.pointer, source->bounds.base);
    }
}

/* Or ptxas would keep the register's old value, all around the loop, for a load that is left out. */
static void clear(const gs_ptx_operand *result, void *context)
{
    attempt *at = context;
    const gs_ptx_register *reg = result->kind == GS_PTX_REGISTER ? result->reg : NULL;
    if (reg && at->emitter->unit->flow.usage[reg->index].writers.count == 1 &&
        !at->run->registers.items[gs_place_in_run(at->run, reg)].is_input)
        gs_emit(at->emitter, "mov.b%u %s, 0", reg->bits, reg->name);
}

static void attempt_statement(attempt *at)
{
    gs_emitter *emitter = at->emitter;
    const gs_ptx_statement *statement = gs_statement_of(emitter->unit, at->statement);
    const gs_check *check = emitter->unit->notes[at->statement].check;
    if (statement->kind != GS_PTX_INSTRUCTION)
        return;
    emitter->statement = at->statement;
    at->is_valid = NULL;
    gs_ptx_each_read(statement, require_valid, at);
    const char *guard = NULL;
    if (gs_ptx_operation_of(statement) >= GS_PTX_LOAD) {
        const char *passes = check ? test_access(at, check) : NULL;
        at->is_valid = gs_and(emitter, at->is_valid, passes);
        /* What passes a guess is in a live object, whatever the address came from. */
        guard = passes && source_of(at, check) ? passes : at->is_valid;
    }
    /* Nothing may fail after a write, or it would be made twice. */
    if (gs_is_write(statement))
        require_exact_bounds(at);
    const loaded_pointer *source = source_of(at, check);
    if (gs_is_write(statement) || (source && source->guess.kind == GS_GUESS_UNKNOWN))
        guard = gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", at->has_failed);
    if (guard && !gs_is_write(statement)) {
        gs_make_way(emitter, at->statement);
        gs_ptx_each_leaf(gs_ptx_destination(statement), clear, at);
    }
    gs_emit_bare_instruction(emitter, at->statement, guard);
    if (gs_ptx_destination(statement))
        gs_ptx_each_leaf(gs_ptx_destination(statement), finish_result, at);
}

typedef struct {
    const char *name, *copy;
    uint32_t bits;
} saved;
typedef GS_VECTOR(saved) saved_list;

static void move(gs_emitter *emitter, uint32_t bits, const char *to, const char *from, bool is_saving)
{
    if (bits == 1)
        gs_emit(emitter, "mov.pred %s, %s", to, from);
    else if (bits < 32)
        gs_emit(emitter, is_saving ? "mov.b32 %s, {%s, 0}" : "mov.b32 {%s, _}, %s", to, from);
    else
        gs_emit(emitter, "mov.b%u %s, %s", bits, to, from);
}

static void save(gs_emitter *emitter, saved_list *all, const char *name, uint32_t bits)
{
    const char *copy = gs_new_register(emitter, bits == 1 ? GS_PREDICATE : bits == 64 ? GS_DOUBLE : GS_WORD);
    move(emitter, bits, copy, name, true);
    *GS_PUSH(emitter->twin->arena, *all) = (saved){name, copy, bits};
}

static saved_list save_inputs(const attempt *at)
{
    gs_emitter *emitter = at->emitter;
    saved_list all = {0};
    if (emitter->unit->notes_uses)
        save(emitter, &all, GS_USED_TAGS_REGISTER, 32);
    GS_EACH (const gs_run_register, each, at->run->registers) {
        const gs_ptx_register *reg = each->reg;
        /* A fused addition reads its factors, though it does not name them. */
        if (!each->is_written || (!each->is_input && emitter->unit->flow.usage[reg->index].writers.count == 1))
            continue;
        save(emitter, &all, reg->name, reg->bits);
        if (emitter->unit->needs_bounds[reg->index]) {
            gs_bounds_text bounds = gs_bounds_beside(emitter, reg);
            save(emitter, &all, bounds.base, 64);
            save(emitter, &all, bounds.size, 64);
            save(emitter, &all, bounds.tag, 32);
        }
    }
    return all;
}

static void set_true_bounds(const attempt *at)
{
    gs_emitter *emitter = at->emitter;
    GS_EACH (const gs_run_register, each, at->run->registers) {
        loaded_pointer *source = surviving_source(at, each);
        if (!source)
            continue;
        if (!source->bounds.base)
            source->bounds = gs_bounds_by_address(emitter, source->guess.pointer);
        gs_move_bounds(emitter, "", gs_bounds_beside(emitter, each->reg), source->bounds);
    }
}

static const char *or_unknown(gs_emitter *emitter, const char *so_far, gs_bounds_text bounds)
{
    return gs_or(emitter, so_far,
                 gs_compute(emitter, GS_PREDICATE, "setp.ge.s32", "%s, %" PRIu64, gs_high_word(emitter, bounds.size),
                            GS_ADDRESS_LIMIT / 2 >> 32));
}

/* A predicate, or NULL. An access within unknown bounds may fault the GPU, and must wait for the reports of those
 * before it. */
static const char *starts_with_unknown_bounds(gs_emitter *emitter, const gs_pointer_run *run)
{
    const char *any = NULL;
    GS_EACH (const gs_run_register, each, run->registers)
        if (each->is_input && emitter->unit->needs_bounds[each->reg->index])
            any = or_unknown(emitter, any, gs_bounds_beside(emitter, each->reg));
    gs_string_map seen = {0};
    for (size_t i = run->first; i < run->end; i++) {
        const gs_check *check = emitter->unit->notes[i].check;
        const gs_origin *origin = check && check->form != GS_FORM_VARYING ? check->value.origin : NULL;
        if (origin && origin->kind == GS_ORIGIN_ARGUMENT &&
            gs_string_map_add_address(emitter->twin->arena, &seen, origin))
            any = or_unknown(emitter, any, gs_origin_bounds(emitter, origin, false));
    }
    return any;
}

/* Goes to `done` if the attempt succeeds. Otherwise it falls through, and has changed nothing. `is_given_up` is a
 * predicate, or NULL. */
static void emit_attempt(gs_emitter *emitter, const gs_pointer_run *run, guesses kinds, uint32_t trips,
                         const char *is_given_up, const char *done)
{
    attempt *at =
        &(attempt){emitter, run, kinds, .registers = GS_NEW(emitter->twin->arena, contents, run->registers.count)};
    const char *cannot =
        gs_or(emitter, starts_with_unknown_bounds(emitter, run), gs_cannot_guess(emitter, kinds.others));
    if (kinds.object != kinds.others)
        cannot = gs_or(emitter, cannot, gs_cannot_guess(emitter, kinds.object));
    cannot = gs_or(emitter, cannot, is_given_up);
    const char *end = gs_new_label(emitter);
    if (cannot)
        gs_emit(emitter, "@%s bra %s", cannot, end);
    gs_text_puts(emitter->out, "\t// an attempt with no branch\n");
    saved_list inputs = save_inputs(at);
    at->has_failed = gs_compute(emitter, GS_WORD, "mov.b32", "0");
    for (uint32_t trip = 0; trip < trips; trip++) {
        gs_start_next_trip(emitter);
        for (at->statement = at->run->first; at->statement < at->run->end; at->statement++)
            attempt_statement(at);
    }
    gs_emit_deferred(emitter);
    require_exact_bounds(at);
    const char *failed = gs_new_label(emitter);
    gs_emit(emitter, "@%s bra %s", gs_compute(emitter, GS_PREDICATE, "setp.ne.b32", "%s, 0", at->has_failed), failed);
    set_true_bounds(at);
    gs_emit(emitter, "bra %s", done);
    gs_emit_label(emitter, failed);
    GS_EACH (const saved, input, inputs)
        move(emitter, input->bits, input->name, input->copy, false);
    gs_emit_label(emitter, end);
}

/* What has made such an attempt fail will mostly make the next fail too, so a thread gives it up. */
static void attempt_until_failure(gs_emitter *emitter, const gs_pointer_run *run, guesses kinds, uint32_t trips,
                                  const char *done)
{
    if (!emitter->failed_attempts) {
        emitter->out = emitter->prologue;
        emitter->failed_attempts = gs_compute(emitter, GS_WORD, "mov.b32", "0");
        emitter->out = emitter->body;
    }
    uint32_t bit = 1U << emitter->attempt_count++ % BITS_PER_WORD;
    emit_attempt(emitter, run, kinds, trips, gs_has_bits(emitter, emitter->failed_attempts, bit), done);
    gs_emit(emitter, "or.b32 %s, %s, %#x", emitter->failed_attempts, emitter->failed_attempts, bit);
}

static void emit_attempts(gs_emitter *emitter, const gs_pointer_run *run, uint32_t trips, const char *done)
{
    const gs_rewrite_state *twin = emitter->twin;
    bool tries_heap = twin->sees_heap && twin->heap_stands_still;
    /* Objects with virtual functions must be made on the device, so most are in its heap. */
    if (tries_heap && run->object_looked_up_at)
        attempt_until_failure(emitter, run, (guesses){GS_GUESS_HEAP, GS_GUESS_TAGGED}, trips, done);
    attempt_until_failure(emitter, run, (guesses){GS_GUESS_TAGGED, GS_GUESS_TAGGED}, trips, done);
    if (tries_heap && run->follows_others)
        attempt_until_failure(emitter, run, (guesses){GS_GUESS_HEAP, GS_GUESS_HEAP}, trips, done);
    if (twin->variant.sees_snapshots)
        emit_attempt(emitter, run, (guesses){GS_GUESS_CACHED, GS_GUESS_CACHED}, trips, NULL, done);
}

bool gs_emit_speculated_run(gs_emitter *emitter, size_t *index)
{
    gs_pointer_run run;
    if (!gs_find_pointer_run(emitter, *index, &run))
        return false;
    gs_emit_deferred(emitter);
    if (emitter->unit->notes[run.first].paces_loop)
        gs_emit_loop_pace(emitter);
    const char *done = gs_new_label(emitter);
    emit_attempts(emitter, &run, 1, done);
    /* With their hints, ptxas would take these checks for the common path. */
    emitter->fills_cache = true;
    for (size_t i = run.first; i < run.end; i++)
        if (gs_statement_of(emitter->unit, i)->kind == GS_PTX_INSTRUCTION)
            gs_emit_instruction(emitter, i);
    emitter->fills_cache = false;
    gs_emit_deferred(emitter);
    gs_emit_label(emitter, done);
    *index = run.end - 1;
    return true;
}

bool gs_emit_speculated_trips(gs_emitter *emitter, const gs_ptx_block *loop, uint32_t trips, const char *done)
{
    gs_pointer_run run;
    if (!gs_find_pointer_loop(emitter, loop, &run))
        return false;
    emit_attempts(emitter, &run, trips, done);
    return true;
}
