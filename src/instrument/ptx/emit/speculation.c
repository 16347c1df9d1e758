/* Speculation. Where a loop loads a pointer and then goes through it, nothing can be tested ahead, and the branches of
 * a lookup and two checks make each load wait for the one before. So such a run of code is first tried with no branch:
 * bounds are guessed with one load, and each access is predicated on its test. Only the last may be a write.
 *
 * If any test has failed, the registers are put back and the run is repeated with the usual checks. So an attempt
 * reports nothing, and may fail for an access that is fine. */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/analysis/transfer.h"
#include "instrument/ptx/emit/emitter.h"

enum { LONGEST_RUN = 192, BITS_PER_WORD = 32 };

/* A register that the run names. */
typedef struct {
    const gs_ptx_register *reg;
    bool is_written;
    bool is_input;        /* the run reads what it held before */
    size_t inner_reads;   /* of what the run has written to it */
    bool is_guessed;      /* its bounds are */
    const char *source;   /* in an attempt: the pointer that they were guessed from, or NULL */
    const char *is_valid; /* in an attempt: a predicate, false if it comes from a load that was left out; or NULL */
} tracked;

typedef struct {
    gs_emitter *emitter;
    size_t first, end;
    GS_VECTOR(tracked *) registers;
    size_t statement;
    bool follows_pointer;
    bool is_possible;       /* for the present statement */
    const char *is_valid;   /* the same */
    const char *has_failed; /* in an attempt: a word */
} run;

static tracked *track(run *at, const gs_ptx_register *reg)
{
    GS_EACH (tracked *, known, at->registers)
        if ((*known)->reg == reg)
            return *known;
    tracked *added = GS_NEW(at->emitter->twin->arena, tracked, 1);
    added->reg = reg;
    return *GS_PUSH(at->emitter->twin->arena, at->registers) = added;
}

static bool needs_bounds(const run *at, const gs_ptx_register *reg)
{
    return at->emitter->unit->needs_bounds[reg->index];
}

static gs_step step_of(const run *at, const gs_ptx_operand *result)
{
    return gs_transfer(at->emitter->twin, at->emitter->unit, at->statement, result);
}

static bool is_looked_up(const gs_step *step)
{
    return step->value.kind == GS_VARYING && step->source == GS_BOUNDS_LOOKED_UP;
}

/* The register whose bounds the result gets as they are, or NULL. */
static const gs_ptx_register *carrier_of(const run *at, const gs_step *step)
{
    const gs_ptx_statement *statement = gs_statement_of(at->emitter->unit, at->statement);
    const gs_ptx_operand *operand = gs_ptx_operand_at(statement, step->pointer_operand);
    bool is_carried = step->value.kind == GS_VARYING && step->source == GS_BOUNDS_CARRIED &&
                      !gs_is_on_chip(gs_space_of_objects(gs_ptx_space_of(statement->text))) &&
                      gs_value_of(at->emitter->twin, at->emitter->unit, operand).kind == GS_VARYING;
    return is_carried ? operand->reg : NULL;
}

static void vet_result(const gs_ptx_operand *result, void *context)
{
    run *at = context;
    if (result->kind != GS_PTX_REGISTER)
        return;
    at->is_possible &= !result->suffix && result->reg->bits <= 64;
    if (!at->is_possible || !needs_bounds(at, result->reg))
        return;
    gs_step step = step_of(at, result);
    at->is_possible = step.value.kind == GS_FIXED || is_looked_up(&step) || carrier_of(at, &step);
}

static bool is_write(const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    return operation == GS_PTX_STORE || operation == GS_PTX_ATOMIC;
}

static bool can_be_repeated(const gs_ptx_statement *statement)
{
    static const char *const effects[] = {".volatile", ".relaxed", ".acquire", ".mmio", ".cv", ".lu", ".cc"};
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    for (size_t i = 0; i < GS_COUNT_OF(effects); i++)
        if (gs_ptx_has_modifier(statement->text, effects[i]))
            return false;
    return operation != GS_PTX_OTHER && operation != GS_PTX_MAPA && operation <= GS_PTX_LOAD;
}

static bool can_attempt(run *at, size_t index)
{
    const gs_note *note = &at->emitter->unit->notes[index];
    const gs_ptx_statement *statement = gs_statement_of(at->emitter->unit, index);
    if (statement->kind != GS_PTX_INSTRUCTION)
        return statement->kind == GS_PTX_DIRECTIVE;
    if (statement->guard || note->memory_operands || note->prepared_call ||
        !(is_write(statement) ? note->check != NULL : can_be_repeated(statement)))
        return false;
    if (note->check && (note->check->form == GS_FORM_LOOKUP || note->check->extent.span_bytes <= 0 ||
                        gs_is_predicated(at->emitter->twin, note->check)))
        return false;
    at->statement = index;
    at->is_possible = true;
    if (gs_ptx_destination(statement))
        gs_ptx_each_leaf(gs_ptx_destination(statement), vet_result, at);
    return at->is_possible;
}

static void note_read(const gs_ptx_operand *leaf, void *context)
{
    if (leaf->kind != GS_PTX_REGISTER)
        return;
    tracked *read = track(context, leaf->reg);
    read->is_input |= !read->is_written;
    read->inner_reads += read->is_written;
}

static void note_write(const gs_ptx_operand *result, void *context)
{
    run *at = context;
    if (result->kind != GS_PTX_REGISTER)
        return;
    tracked *written = track(at, result->reg);
    written->is_written = true;
    if (!needs_bounds(at, result->reg))
        return;
    gs_step step = step_of(at, result);
    const gs_ptx_register *carrier = carrier_of(at, &step);
    written->is_guessed = carrier ? track(at, carrier)->is_guessed : is_looked_up(&step);
}

static run survey(gs_emitter *emitter, size_t first, size_t end)
{
    run at = {emitter, first, end, .statement = first};
    for (; at.statement < end; at.statement++) {
        const gs_ptx_statement *statement = gs_statement_of(emitter->unit, at.statement);
        const gs_check *check = emitter->unit->notes[at.statement].check;
        at.follows_pointer |= check && check->form == GS_FORM_VARYING && track(&at, check->base->reg)->is_guessed;
        gs_ptx_each_read(statement, note_read, &at);
        if (gs_ptx_destination(statement))
            gs_ptx_each_leaf(gs_ptx_destination(statement), note_write, &at);
    }
    return at;
}

static const char *both(gs_emitter *emitter, const char *a, const char *b)
{
    return a == b ? a : gs_and(emitter, a, b);
}

/* A word, since ptxas would keep all the predicates until the end of the run. */
static void fail_unless(const run *at, const char *passes)
{
    if (passes)
        gs_emit(at->emitter, "@!%s mov.b32 %s, 1", passes, at->has_failed);
}

static void require_valid(const gs_ptx_operand *leaf, void *context)
{
    run *at = context;
    if (leaf->kind == GS_PTX_REGISTER)
        at->is_valid = both(at->emitter, at->is_valid, track(at, leaf->reg)->is_valid);
}

static void finish_result(const gs_ptx_operand *result, void *context)
{
    run *at = context;
    gs_emitter *emitter = at->emitter;
    if (result->kind != GS_PTX_REGISTER)
        return;
    tracked *written = track(at, result->reg);
    written->is_valid = at->is_valid;
    if (!needs_bounds(at, result->reg))
        return;
    gs_step step = step_of(at, result);
    const gs_ptx_register *carrier = carrier_of(at, &step);
    written->source = carrier ? track(at, carrier)->source : NULL;
    gs_bounds_text bounds;
    if (carrier) {
        bounds = gs_bounds_beside(emitter, carrier);
    } else if (is_looked_up(&step)) {
        written->source = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", result->reg->name);
        gs_bounds_guess guess = gs_guess_bounds(emitter, written->source);
        fail_unless(at, guess.applies);
        bounds = guess.bounds;
    } else {
        bounds = gs_origin_bounds(emitter, step.value.origin, step.value.is_relative);
    }
    gs_move_bounds(emitter, "", gs_bounds_beside(emitter, result->reg), bounds);
}

/* These two tests take fewer instructions than the usual ones, and fail more than 2 GiB into an object. */
static const char *test_guess(gs_emitter *emitter, const gs_check *check, const char *source)
{
    const gs_rewrite_state *twin = emitter->twin;
    const gs_extent *extent = &check->extent;
    gs_bounds_text bounds = gs_bounds_beside(emitter, check->base->reg);
    const char *first =
        gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, check->base->reg->name, extent->first_offset);
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", first, bounds.base);
    const char *faults = gs_high_word(emitter, offset);
    if (twin->sees_heap || twin->variant.sees_snapshots || twin->variant.sees_ended_frames)
        faults = gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", faults,
                            gs_compute(emitter, GS_WORD, "xor.b32", "%s, %s", gs_high_word(emitter, source),
                                       gs_high_word(emitter, first)));
    offset = gs_low_word(emitter, offset);
    faults = gs_compute(
        emitter, GS_WORD, "or.b32", "%s, %s", faults,
        gs_compute(emitter, GS_WORD, "and.b32", "%s, %#x", offset, (uint32_t)INT32_MIN | (extent->width_bytes - 1)));
    const char *last = gs_compute(emitter, GS_WORD, "add.s32", "%s, %" PRId64, offset,
                                  extent->low - extent->first_offset + extent->span_bytes - 1);
    return gs_compute(emitter, GS_PREDICATE, "setp.lt.and.u32", "%s, %s, %s", last, gs_low_word(emitter, bounds.size),
                      gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", faults));
}

static bool is_near_argument(const gs_check *check)
{
    return check->form == GS_FORM_OFFSET && check->limit != GS_NONE && !check->tests_alignment &&
           check->base->kind == GS_PTX_REGISTER && gs_value_range_is_within(check->value.range, 0, INT32_MAX);
}

/* All but the last comparison is the same at each trip. */
static const char *test_near_argument(gs_emitter *emitter, const gs_check *check)
{
    size_t input = gs_input_offset((size_t)check->value.origin->input);
    const char *pointer = gs_block_field(emitter, GS_DOUBLE, input + offsetof(gs_bounds, pointer));
    const char *count = gs_block_field(emitter, GS_DOUBLE, gs_limit_offset(emitter->twin->plan, (size_t)check->limit));
    const char *start = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", pointer,
                                   gs_origin_base(emitter, check->value.origin, false));
    start = gs_compute(emitter, GS_DOUBLE, "add.s64", "%s, %" PRId64, start, check->extent.low);
    const char *room = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", count,
                                  gs_compute(emitter, GS_DOUBLE, "min.u64", "%s, %s", start, count));
    room = gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "min.u64", "%s, %u", room, UINT32_MAX));
    const char *distance = gs_compute(emitter, GS_WORD, "sub.s32", "%s, %s",
                                      gs_low_word(emitter, check->base->reg->name), gs_low_word(emitter, pointer));
    return gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %s", distance, room);
}

static const char *source_of(run *at, const gs_check *check)
{
    return check && check->form == GS_FORM_VARYING ? track(at, check->base->reg)->source : NULL;
}

static const char *test(run *at, const gs_check *check)
{
    if (source_of(at, check))
        return test_guess(at->emitter, check, source_of(at, check));
    return is_near_argument(check) ? test_near_argument(at->emitter, check) : gs_test_check(at->emitter, check);
}

/* Returns a predicate, or NULL if the access needs no test here. */
static const char *test_access(run *at, const gs_check *check)
{
    gs_emitter *emitter = at->emitter;
    size_t first = check->members.items[0].statement;
    bool is_made_here = first >= at->first && first <= at->statement;
    /* Such an access uses the address that was chosen before the run. */
    if (!is_made_here && (!gs_is_immediate(check) || check->members.count == 1))
        return NULL;
    bool is_tested_ahead = emitter->copied_loop && emitter->is_tested_ahead[check->number];
    const char *guard = gs_check_guard(emitter, check);
    gs_emit(emitter, "mov.b%d %s, %s", check->base->kind == GS_PTX_REGISTER ? (int)check->base->reg->bits : 64,
            gs_checked_address(emitter, check), gs_address_of(emitter, check));
    if (first == at->statement) {
        gs_emit(emitter, "mov.pred %s, %s", guard, is_tested_ahead ? "1" : test(at, check));
        if (gs_is_immediate(check))
            gs_emit_use(emitter, "", check);
    }
    const char *passes = is_tested_ahead ? NULL : gs_compute(emitter, GS_PREDICATE, "mov.pred", "%s", guard);
    if (first == at->statement || !is_made_here)
        fail_unless(at, passes);
    return passes;
}

static void attempt_statement(run *at)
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
        guard = source_of(at, check) && passes ? passes : at->is_valid;
        if (is_write(statement))
            guard = gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", at->has_failed);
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

static saved_list save_inputs(const run *at)
{
    gs_emitter *emitter = at->emitter;
    saved_list all = {0};
    if (emitter->unit->notes_uses)
        save(emitter, &all, GS_USED_TAGS_REGISTER, 32);
    GS_EACH (tracked *, each, at->registers) {
        const gs_ptx_register *reg = (*each)->reg;
        /* A fused addition reads its factors, though it does not name them. */
        if (!(*each)->is_written || (!(*each)->is_input && emitter->unit->flow.usage[reg->index].writers.count == 1))
            continue;
        save(emitter, &all, reg->name, reg->bits);
        if (needs_bounds(at, reg)) {
            gs_bounds_text bounds = gs_bounds_beside(emitter, reg);
            save(emitter, &all, bounds.base, 64);
            save(emitter, &all, bounds.size, 64);
            save(emitter, &all, bounds.tag, 32);
        }
    }
    return all;
}

/* A guess only shows that an access is fine. The pointers that outlive the run need their true bounds. */
static void look_up_survivors(const run *at)
{
    gs_emitter *emitter = at->emitter;
    GS_EACH (tracked *, each, at->registers) {
        const char *source = (*each)->source;
        gs_bounds_text bounds = {0};
        for (tracked **other = each; source && other < at->registers.items + at->registers.count; other++) {
            if ((*other)->source != source)
                continue;
            (*other)->source = NULL;
            if ((*other)->inner_reads == emitter->unit->flow.usage[(*other)->reg->index].read_count)
                continue;
            bounds = bounds.base ? bounds : gs_bounds_by_address(emitter, source);
            gs_move_bounds(emitter, "", gs_bounds_beside(emitter, (*other)->reg), bounds);
        }
    }
}

/* Goes to `done` if the attempt succeeds. Otherwise it falls through, and has changed nothing. */
static void attempt(run *at, uint32_t trips, const char *done)
{
    gs_emitter *emitter = at->emitter;
    saved_list inputs = save_inputs(at);
    at->has_failed = gs_compute(emitter, GS_WORD, "mov.b32", "0");
    GS_EACH (tracked *, each, at->registers)
        (*each)->is_valid = NULL;
    for (uint32_t trip = 0; trip < trips; trip++) {
        gs_start_next_trip(emitter);
        for (at->statement = at->first; at->statement < at->end; at->statement++)
            attempt_statement(at);
    }
    gs_emit_deferred(emitter);
    const char *failed = gs_new_label(emitter);
    gs_emit(emitter, "@%s bra %s", gs_compute(emitter, GS_PREDICATE, "setp.ne.b32", "%s, 0", at->has_failed), failed);
    look_up_survivors(at);
    gs_emit(emitter, "bra %s", done);
    gs_emit_label(emitter, failed);
    GS_EACH (const saved, input, inputs)
        move(emitter, input->bits, input->name, input->copy, false);
}

static bool may_speculate(gs_emitter *emitter, size_t index)
{
    const gs_rewrite_state *twin = emitter->twin;
    const gs_ptx_block *block = emitter->unit->flow.block_of[index];
    return block->loop_depth && !twin->frees && !twin->plan->stores_bounds && !emitter->schedule.scope_depth &&
           !emitter->schedule.passes_arguments && !emitter->unit->notes[block->first].has_unspelt_products;
}

/* A run starts with a load, and ends with an access that has a check. */
static size_t end_of_run(gs_emitter *emitter, size_t first)
{
    const gs_unit *unit = emitter->unit;
    run at = {.emitter = emitter};
    size_t end = first;
    if (gs_ptx_operation_of(gs_statement_of(unit, first)) != GS_PTX_LOAD)
        return end;
    for (size_t i = first; i < unit->flow.block_of[first]->end && i - first < LONGEST_RUN && can_attempt(&at, i); i++) {
        end = unit->notes[i].check ? i + 1 : end;
        if (is_write(gs_statement_of(unit, i)))
            break;
    }
    return end;
}

bool gs_emit_speculated_run(gs_emitter *emitter, size_t *index)
{
    if (!may_speculate(emitter, *index))
        return false;
    run at = survey(emitter, *index, end_of_run(emitter, *index));
    if (!at.follows_pointer)
        return false;
    gs_emit_deferred(emitter);
    if (emitter->unit->notes[at.first].paces_loop)
        gs_emit_loop_pace(emitter);
    if (!emitter->missed_runs) {
        emitter->out = emitter->prologue;
        emitter->missed_runs = gs_compute(emitter, GS_WORD, "mov.b32", "0");
        emitter->out = emitter->body;
    }
    /* What has made one attempt fail will mostly make the next fail too. */
    uint32_t bit = 1U << emitter->run_count++ % BITS_PER_WORD;
    const char *checked = gs_new_label(emitter);
    const char *done = gs_new_label(emitter);
    gs_text_puts(emitter->out, "\t// an attempt with no branch\n");
    gs_emit(emitter, "@%s bra %s", gs_has_bits(emitter, emitter->missed_runs, bit), checked);
    attempt(&at, 1, done);
    gs_emit(emitter, "or.b32 %s, %s, %#x", emitter->missed_runs, emitter->missed_runs, bit);
    gs_emit_label(emitter, checked);
    for (size_t i = at.first; i < at.end; i++)
        if (gs_statement_of(emitter->unit, i)->kind == GS_PTX_INSTRUCTION)
            gs_emit_instruction(emitter, i);
    gs_emit_deferred(emitter);
    gs_emit_label(emitter, done);
    *index = at.end - 1;
    return true;
}

bool gs_emit_speculated_trips(gs_emitter *emitter, const gs_ptx_block *loop, uint32_t trips, const char *done)
{
    run at = {.emitter = emitter};
    for (size_t i = loop->first + 1; i + 1 < loop->end; i++)
        if (!can_attempt(&at, i) || is_write(gs_statement_of(emitter->unit, i)))
            return false;
    at = survey(emitter, loop->first + 1, loop->end - 1);
    if (!may_speculate(emitter, loop->first) || !at.follows_pointer)
        return false;
    attempt(&at, trips, done);
    return true;
}
