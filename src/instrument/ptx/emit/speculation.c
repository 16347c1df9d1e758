/* Speculation. Where a loop loads a pointer and then goes through it, nothing can be tested ahead, and the branches of
 * a lookup and two checks make each load wait for the one before. So such a run of code is first tried with no branch:
 * bounds are guessed with one load, and each access is predicated on its test. Only the last may be a write.
 *
 * If any test has failed, the registers are put back and the run is repeated with the usual checks. So an attempt
 * reports nothing, and may fail for an access that is fine. */
#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#include "instrument/ptx/analysis/dispatch.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/transfer.h"
#include "instrument/ptx/emit/lookup.h"

enum { LONGEST_RUN = 192, BITS_PER_WORD = 32 };

/* A pointer that an attempt has loaded. */
typedef struct {
    gs_bounds_guess guess;
    bool is_followed;
    gs_bounds_text bounds; /* its true ones, once they are needed */
} loaded_pointer;

/* A register that the run names. */
typedef struct {
    const gs_ptx_register *reg;
    bool is_written;
    bool is_input;       /* the run reads what it held before */
    size_t inner_reads;  /* of what the run has written to it */
    size_t looked_up_at; /* 1 + the run's statement where its bounds are looked up, or 0 */
    /* These two are for an attempt, and may be NULL. */
    loaded_pointer *source;
    const char *is_valid; /* a predicate, false if it comes from a load that was left out */
} tracked;

typedef struct {
    gs_emitter *emitter;
    size_t first, end;
    size_t statement;
    GS_VECTOR(tracked *) registers;
    bool follows_pointer;      /* other than to a virtual table */
    size_t table_looked_up_at; /* as above, for the pointer to a virtual table */
    bool is_possible;          /* for the present statement */
    /* These are for an attempt. */
    gs_guess_kind guesses;
    const char *is_valid;   /* for the present statement */
    const char *has_failed; /* a word */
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

static bool is_easy_to_copy(const gs_ptx_register *reg)
{
    return reg->bits != 8 && reg->bits <= 64 && !(reg->declaration && strstr(reg->declaration->type, ".v"));
}

static void vet_result(const gs_ptx_operand *result, void *context)
{
    run *at = context;
    if (result->kind != GS_PTX_REGISTER)
        return;
    at->is_possible &= !result->suffix && is_easy_to_copy(result->reg);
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

/* Whether the block's next call goes through the pointer that this statement loads. */
static bool loads_callee(const gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    const gs_ptx_operand *result = gs_ptx_destination(gs_statement_of(unit, index));
    for (size_t i = index;
         result && result->kind == GS_PTX_REGISTER && i < unit->flow.block_of[index]->end && i - index < LONGEST_RUN;
         i++) {
        const gs_ptx_statement *call = unit->notes[i].prepared_call;
        if (!call)
            continue;
        const gs_unit *callee = gs_unit_called_by(emitter->twin, call);
        const gs_ptx_operand *arguments = gs_arguments_of(call);
        return callee && gs_is_dispatcher(emitter->twin, callee->function) &&
               arguments->items[arguments->count - 1].reg == result->reg;
    }
    return false;
}

static bool can_test(const gs_emitter *emitter, const gs_check *check, size_t index)
{
    return check->form != GS_FORM_LOOKUP && !(check->form == GS_FORM_VARYING && gs_is_on_chip(check->space)) &&
           check->extent.span_bytes > 0 && check->extent.width_bytes <= GS_GUESSED_ALIGNMENT &&
           !gs_is_predicated(emitter->twin, check) &&
           !(emitter->twin->variant.sees_snapshots && loads_callee(emitter, index));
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
    if (note->check && !can_test(at->emitter, note->check, index))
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
    written->looked_up_at = carrier ? track(at, carrier)->looked_up_at : is_looked_up(&step) ? at->statement + 1 : 0;
}

static run survey(gs_emitter *emitter, size_t first, size_t end)
{
    run at = {emitter, first, end, .statement = first};
    for (; at.statement < end; at.statement++) {
        const gs_ptx_statement *statement = gs_statement_of(emitter->unit, at.statement);
        const gs_check *check = emitter->unit->notes[at.statement].check;
        size_t looked_up_at = check && check->form == GS_FORM_VARYING ? track(&at, check->base->reg)->looked_up_at : 0;
        if (looked_up_at && loads_callee(emitter, at.statement))
            at.table_looked_up_at = looked_up_at;
        else
            at.follows_pointer |= looked_up_at != 0;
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
    if (is_looked_up(&step)) {
        gs_guess_kind kind = at->statement + 1 == at->table_looked_up_at ? GS_GUESS_UNKNOWN : at->guesses;
        written->source = GS_NEW(emitter->twin->arena, loaded_pointer, 1);
        written->source->guess = gs_guess_bounds(emitter, kind, result->reg->name);
    } else if (!written->source) {
        gs_move_bounds(emitter, "", gs_bounds_beside(emitter, result->reg),
                       carrier ? gs_bounds_beside(emitter, carrier)
                               : gs_origin_bounds(emitter, step.value.origin, step.value.is_relative));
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

static loaded_pointer *source_of(run *at, const gs_check *check)
{
    return check && check->form == GS_FORM_VARYING ? track(at, check->base->reg)->source : NULL;
}

static const char *test(run *at, const gs_check *check)
{
    loaded_pointer *source = source_of(at, check);
    if (!source)
        return is_near_argument(check) ? test_near_argument(at->emitter, check) : gs_test_check(at->emitter, check);
    source->is_followed = true;
    return gs_test_guess(at->emitter, &source->guess, check);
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
        if (gs_is_immediate(check) && !source_of(at, check))
            gs_emit_use(emitter, "", check);
    }
    const char *passes = is_tested_ahead ? NULL : gs_compute(emitter, GS_PREDICATE, "mov.pred", "%s", guard);
    if (first == at->statement || !is_made_here)
        fail_unless(at, passes);
    return passes;
}

/* Whether the register's bounds were guessed, and are needed after the run. */
static bool survives(const run *at, const tracked *each)
{
    return each->source && each->inner_reads != at->emitter->unit->flow.usage[each->reg->index].read_count;
}

/* A pointer that was not followed may well be null, which must not fail the attempt. */
static void require_exact_bounds(const run *at)
{
    GS_EACH (tracked *, each, at->registers) {
        loaded_pointer *source = (*each)->source;
        if (!survives(at, *each) || !source->is_followed || !source->guess.is_exact || source->bounds.base)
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
    run *at = context;
    const gs_ptx_register *reg = result->kind == GS_PTX_REGISTER ? result->reg : NULL;
    if (reg && at->emitter->unit->flow.usage[reg->index].writers.count == 1 && !track(at, reg)->is_input)
        gs_emit(at->emitter, "mov.b%u %s, 0", reg->bits, reg->name);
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
        const loaded_pointer *source = source_of(at, check);
        guard = passes && source && source->guess.kind != GS_GUESS_UNKNOWN ? passes : at->is_valid;
    }
    if (is_write(statement)) {
        /* Nothing may fail after this, or it would be made twice. */
        require_exact_bounds(at);
        guard = gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", at->has_failed);
    } else if (guard) {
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

static void set_true_bounds(const run *at)
{
    gs_emitter *emitter = at->emitter;
    GS_EACH (tracked *, each, at->registers) {
        loaded_pointer *source = (*each)->source;
        if (!survives(at, *each))
            continue;
        if (!source->bounds.base)
            source->bounds = gs_bounds_by_address(emitter, source->guess.pointer);
        gs_move_bounds(emitter, "", gs_bounds_beside(emitter, (*each)->reg), source->bounds);
    }
}

/* Goes to `done` if the attempt succeeds. Otherwise it falls through, and has changed nothing. */
static void attempt(run *at, gs_guess_kind guesses, uint32_t trips, const char *done)
{
    gs_emitter *emitter = at->emitter;
    const char *cannot = gs_cannot_guess(emitter, at->guesses = guesses);
    const char *end = gs_new_label(emitter);
    if (guesses == GS_GUESS_CACHED)
        gs_emit(emitter, "@%s bra %s", cannot, end); /* there is no cache to read */
    gs_text_puts(emitter->out, "\t// an attempt with no branch\n");
    saved_list inputs = save_inputs(at);
    at->has_failed = gs_compute(emitter, GS_WORD, "mov.b32", "0");
    if (guesses != GS_GUESS_CACHED)
        fail_unless(at, gs_not(emitter, cannot));
    GS_EACH (tracked *, each, at->registers) {
        (*each)->source = NULL;
        (*each)->is_valid = NULL;
    }
    for (uint32_t trip = 0; trip < trips; trip++) {
        gs_start_next_trip(emitter);
        for (at->statement = at->first; at->statement < at->end; at->statement++)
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

static bool may_speculate(gs_emitter *emitter, size_t index)
{
    const gs_rewrite_state *twin = emitter->twin;
    const gs_ptx_block *block = emitter->unit->flow.block_of[index];
    return block->loop_depth && !twin->frees && !twin->plan->stores_bounds && !emitter->schedule.scope_depth &&
           !emitter->schedule.passes_arguments && !emitter->unit->notes[block->first].has_unspelt_products;
}

static bool loads_pointer_soon(const gs_unit *unit, size_t first)
{
    for (size_t i = first; i < unit->flow.block_of[first]->end && i - first < LONGEST_RUN; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        if (gs_ptx_operation_of(statement) != GS_PTX_LOAD)
            continue;
        for (size_t lane = 0; lane < gs_lane_count(statement); lane++)
            if (gs_lane_at(statement, lane)->kind == GS_PTX_REGISTER &&
                unit->needs_bounds[gs_lane_at(statement, lane)->reg->index])
                return true;
    }
    return false;
}

/* A run starts with a load, and ends with an access that has a check. */
static size_t end_of_run(gs_emitter *emitter, size_t first)
{
    const gs_unit *unit = emitter->unit;
    run at = {.emitter = emitter};
    size_t end = first;
    if (gs_ptx_operation_of(gs_statement_of(unit, first)) != GS_PTX_LOAD || !loads_pointer_soon(unit, first))
        return end;
    for (size_t i = first; i < unit->flow.block_of[first]->end && i - first < LONGEST_RUN && can_attempt(&at, i); i++) {
        end = unit->notes[i].check ? i + 1 : end;
        if (is_write(gs_statement_of(unit, i)))
            break;
    }
    return end;
}

/* What has made such an attempt fail will mostly make the next fail too, so a thread gives it up. */
static void attempt_until_failure(run *at, gs_guess_kind guesses, const char *done)
{
    gs_emitter *emitter = at->emitter;
    if (!emitter->failed_attempts) {
        emitter->out = emitter->prologue;
        emitter->failed_attempts = gs_compute(emitter, GS_WORD, "mov.b32", "0");
        emitter->out = emitter->body;
    }
    uint32_t bit = 1U << emitter->attempt_count++ % BITS_PER_WORD;
    const char *end = gs_new_label(emitter);
    gs_emit(emitter, "@%s bra %s", gs_has_bits(emitter, emitter->failed_attempts, bit), end);
    attempt(at, guesses, 1, done);
    gs_emit(emitter, "or.b32 %s, %s, %#x", emitter->failed_attempts, emitter->failed_attempts, bit);
    gs_emit_label(emitter, end);
}

bool gs_emit_speculated_run(gs_emitter *emitter, size_t *index)
{
    if (!may_speculate(emitter, *index))
        return false;
    run at = survey(emitter, *index, end_of_run(emitter, *index));
    if (!at.follows_pointer && !at.table_looked_up_at)
        return false;
    gs_emit_deferred(emitter);
    if (emitter->unit->notes[at.first].paces_loop)
        gs_emit_loop_pace(emitter);
    const gs_rewrite_state *twin = emitter->twin;
    const char *done = gs_new_label(emitter);
    bool tries_heap = at.follows_pointer && twin->sees_heap && twin->heap_stands_still;
    /* Objects with virtual functions must be made on the device, so most are in its heap. */
    if (tries_heap && at.table_looked_up_at)
        attempt_until_failure(&at, GS_GUESS_HEAP, done);
    attempt_until_failure(&at, GS_GUESS_TAGGED, done);
    if (tries_heap && !at.table_looked_up_at)
        attempt_until_failure(&at, GS_GUESS_HEAP, done);
    if (twin->variant.sees_snapshots)
        attempt(&at, GS_GUESS_CACHED, 1, done);
    emitter->fills_cache = true;
    for (size_t i = at.first; i < at.end; i++)
        if (gs_statement_of(emitter->unit, i)->kind == GS_PTX_INSTRUCTION)
            gs_emit_instruction(emitter, i);
    emitter->fills_cache = false;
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
    attempt(&at, GS_GUESS_TAGGED, trips, done);
    return true;
}
