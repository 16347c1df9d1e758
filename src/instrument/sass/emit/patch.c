/* Copies the stretches of layout.h, with quick checks in their runs. Where one of those fails, the warp goes on in a
 * second copy of the run, which checks each access exactly.
 *
 * Most of a quick check's time goes to its branch. So accesses whose addresses are ready at once make a batch, with one
 * test. Where that fails, a copy of the batch has the quick check of each. */
#include "instrument/sass/emit/patch.h"

#include <string.h>

#include "instrument/sass/emit/layout.h"
#include "instrument/sass/emit/patcher.h"
#include "plan/stand_in.h"

enum { MAX_GROUP_DISTANCE = 256, FRAME_ALIGNMENT = 16, MOST_IN_BATCH = 8 };

typedef struct {
    const gs_code_range *run;
    gs_code_range steps; /* from its first member to its last */
    size_t count;
    gs_sass_label failed, back;
} batch;

typedef struct {
    gs_patcher patcher;
    gs_code_layout layout;
    GS_VECTOR(gs_code_move) detours;
    GS_VECTOR(batch) batches;
    gs_sass_label *entries; /* for each instruction of a stretch that can be jumped to, its copy */
    gs_sass_label *failed;  /* for each instruction, where its quick checks go */
    uint8_t *is_covered;    /* for each instruction, a bit for each check that an earlier group has made */
    bool is_in_batch;       /* whose test has made all its checks of global memory */
} run_patcher;

void gs_emit_copy(gs_patcher *patcher, size_t index)
{
    uint32_t offset = gs_sass_copy(patcher->code, &patcher->state->flow.instructions[index]);
    *GS_PUSH(patcher->state->arena, patcher->edit.moves) = (gs_code_move){.from = gs_sass_offset_of(index), offset};
}

static bool is_plain(const gs_sass_access *access)
{
    return access->offset % access->size_bytes == 0 && !access->is_shortened && !gs_is_bulk(access) &&
           gs_is_always(access->condition);
}

static bool are_neighbours(const gs_sass_check *first, const gs_sass_check *other)
{
    const gs_sass_access *a = first->access;
    const gs_sass_access *b = other->access;
    return other->is_checked && is_plain(b) && a->space == b->space && a->base.reg == b->base.reg &&
           a->base.count == b->base.count && a->uniform.reg == b->uniform.reg && a->scale == b->scale &&
           a->is_signed == b->is_signed && first->may_be_shared == other->may_be_shared &&
           first->lanes == other->lanes && first->source.kind == other->source.kind &&
           first->source.id == other->source.id;
}

static bool changes_address(const gs_sass_instruction *instruction, const gs_sass_access *access)
{
    const gs_sass_operand *parts[] = {&access->base, &access->uniform};
    for (const gs_sass_operand *result = instruction->results;
         result < instruction->results + instruction->result_count; result++)
        for (size_t i = 0; i < GS_COUNT_OF(parts); i++)
            if (result->reg < parts[i]->reg + gs_registers_in(parts[i]) &&
                parts[i]->reg < result->reg + gs_registers_in(result))
                return true;
    return false;
}

static void widen(gs_check_group *group, const gs_sass_check *check)
{
    int32_t low = check->access->offset + check->skipped_bytes;
    int32_t end = gs_is_bulk(check->access)
                      ? low
                      : low + (check->is_rounded && !check->access->is_shortened ? 1 : check->used_bytes);
    group->low = low < group->low ? low : group->low;
    group->end = end > group->end ? end : group->end;
    if (check->access->size_bytes > group->alignment)
        group->alignment = check->access->size_bytes;
}

/* Later accesses of the run through the same register, by the same threads, share the check. */
static gs_check_group gather(run_patcher *runs, const gs_code_range *run, size_t index, const gs_sass_check *first)
{
    const gs_sass_state *state = runs->patcher.state;
    gs_check_group group = {first, INT32_MAX, .end = INT32_MIN};
    widen(&group, first);
    for (size_t i = index + 1; i < run->end && i < index + MAX_GROUP_DISTANCE && is_plain(first->access) &&
                               !changes_address(&state->flow.instructions[i - 1], first->access);
         i++) {
        for (size_t k = 0; k < state->steps[i].check_count && state->flow.guards[i] == state->flow.guards[index]; k++) {
            if (are_neighbours(first, &state->steps[i].checks[k])) {
                widen(&group, &state->steps[i].checks[k]);
                runs->is_covered[i] |= 1U << k;
            }
        }
    }
    return group;
}

static uint32_t tag_to_note(const gs_sass_state *state, const gs_sass_check *check)
{
    bool has_tag = check->source.kind == GS_FROM_INPUT && check->source.id < GS_TAGGED_INPUTS;
    return has_tag ? UINT32_C(1) << check->source.id & state->tagged_inputs : 0;
}

static bool can_note_late(const gs_sass_step *step, const gs_sass_check *check)
{
    return gs_is_always(check->access->condition) && step->depth != GS_UNKNOWN_DEPTH;
}

/* `noted` has the inputs whose use all threads have noted in this run. Returns the one whose note can follow the
 * instruction, where it does not hold the access up; or GS_NONE. */
static int emit_quick_checks(run_patcher *runs, const gs_code_range *run, size_t index, uint32_t *noted)
{
    const gs_sass_state *state = runs->patcher.state;
    const gs_sass_step *step = &state->steps[index];
    int late_note = GS_NONE;
    for (size_t k = 0; k < step->check_count; k++) {
        const gs_sass_check *check = &step->checks[k];
        if (!check->is_checked || runs->is_covered[index] >> k & 1)
            continue;
        gs_check_group group = gather(runs, run, index, check);
        uint32_t tag = tag_to_note(state, check) & ~*noted;
        bool is_certain = gs_is_always(check->access->condition);
        if (tag && can_note_late(step, check))
            late_note = (int)check->source.id;
        else
            group.notes_use = tag || (check->source.kind == GS_FROM_SHADOW && state->tagged_inputs);
        *noted |= is_certain && !state->flow.guards[index] ? tag : 0;
        if (runs->is_in_batch && check->access->space != GS_SPACE_SHARED)
            continue;
        if (!runs->failed[index])
            runs->failed[index] = gs_sass_new_label(runs->patcher.code);
        gs_emit_quick_check(&runs->patcher, index, &group, runs->failed[index]);
    }
    return late_note;
}

/* A graph's replays all have one signature, so without this a thread might not count again, as its model's would. */
static bool clears_counted(const gs_sass_state *state)
{
    return state->variant->stand_in && !state->variant->stand_in->is_never_replayed;
}

static void lay_out_frame(gs_patcher *patcher)
{
    const gs_sass_state *state = patcher->state;
    int32_t end = GS_USE_FLAG_BYTES + (int32_t)state->slot_count * gs_slot_bytes(patcher);
    if (state->tagged_inputs || state->slot_count || (clears_counted(state) && state->plan->sites.count))
        patcher->frame_bytes = (end + FRAME_ALIGNMENT - 1) & -FRAME_ALIGNMENT;
    state->steps[0].is_patched = patcher->frame_bytes;
    if (state->plan->sites.count)
        patcher->edit.extra_stack_bytes = (uint32_t)patcher->frame_bytes + gs_failure_stack_bytes(state->plan);
}

static void clear_counted(gs_patcher *patcher, unsigned pair)
{
    const gs_sass_state *state = patcher->state;
    for (const gs_sass_step *step = state->steps; step < state->steps + state->flow.count; step++) {
        if (step->is_patched && step->check_count && step->depth != GS_UNKNOWN_DEPTH) {
            gs_emit_clear_counted(patcher, step->depth, pair);
            return;
        }
    }
}

/* It takes the place of the first instruction, which sets R1. No other register holds anything yet. */
static void emit_prologue(gs_patcher *patcher)
{
    enum { ONES = 2 };
    gs_sass_builder *code = patcher->code;
    const gs_sass_state *state = patcher->state;
    gs_sass_move(code, GS_SASS_STACK_POINTER, gs_sass_constant((uint32_t)state->stack_top));
    for (unsigned half = 0; half < 2 && state->tagged_inputs; half++)
        gs_sass_move(code, ONES + half, gs_sass_immediate(-1));
    gs_sass_add(code, GS_SASS_STACK_POINTER, GS_SASS_PT, GS_SASS_STACK_POINTER,
                gs_sass_immediate(-patcher->frame_bytes));
    for (int32_t offset = 0; offset < GS_USE_FLAG_BYTES; offset += 8)
        if (state->tagged_inputs >> offset & 0xff)
            gs_sass_store_local(code, GS_SASS_STACK_POINTER, offset, ONES, 8);
    if (clears_counted(state))
        clear_counted(patcher, ONES + 2);
}

static void emit_step(run_patcher *runs, const gs_code_range *run, size_t index, bool is_exact, uint32_t *noted)
{
    gs_patcher *patcher = &runs->patcher;
    const gs_sass_step *step = &patcher->state->steps[index];
    const gs_sass_instruction *instruction = &patcher->state->flow.instructions[index];
    if (!step->is_patched) {
        gs_emit_copy(patcher, index);
        return;
    }
    if (!index) {
        emit_prologue(patcher);
        return;
    }
    if (is_exact && runs->failed[index])
        gs_sass_place(patcher->code, runs->failed[index]);
    gs_sass_wait(patcher->code, gs_sass_waits_for(instruction));
    if (instruction->operation == GS_SASS_EXIT)
        gs_emit_use_test(patcher, index);
    if (step->abort)
        gs_emit_mark_of_abort(patcher, index);
    int late_note = is_exact ? GS_NONE : emit_quick_checks(runs, run, index, noted);
    gs_emit_slot_updates(patcher, index, GS_BEFORE_INSTRUCTION);
    (is_exact ? gs_emit_exact_access : gs_emit_copy)(patcher, index);
    if (late_note != GS_NONE) {
        gs_sass_only_if(patcher->code, instruction->guard);
        gs_sass_store_local(patcher->code, GS_SASS_STACK_POINTER, step->depth + late_note, GS_SASS_RZ, 1);
    }
    gs_emit_slot_updates(patcher, index, GS_AFTER_INSTRUCTION);
}

static void emit_steps(run_patcher *runs, const gs_code_range *run, gs_code_range steps, bool is_exact, uint32_t *noted)
{
    for (size_t i = steps.first; i < steps.end; i++)
        emit_step(runs, run, i, is_exact, noted);
}

/* The instruction's check of global memory, unless an earlier group makes it. */
static const gs_sass_check *new_global_check(const run_patcher *runs, size_t index)
{
    const gs_sass_step *step = &runs->patcher.state->steps[index];
    for (size_t k = 0; k < step->check_count; k++)
        if (step->checks[k].is_checked && step->checks[k].access->space != GS_SPACE_SHARED &&
            !(runs->is_covered[index] >> k & 1))
            return &step->checks[k];
    return NULL;
}

/* Whether an access's address is in its registers once `first` has waited, and stays there up to `index`. */
static bool is_ready(const gs_sass_state *state, size_t first, size_t index, const gs_sass_access *access)
{
    for (size_t i = first; i < index; i++)
        if (changes_address(&state->flow.instructions[i], access))
            return false;
    gs_register_set address = {0};
    gs_bits_add_operands(address.bits, &access->base, 1);
    unsigned waits = gs_sass_waits_for(&state->flow.instructions[first]);
    for (unsigned i = 0; i < GS_SASS_SCOREBOARDS && index > first; i++)
        if (!(waits >> i & 1) &&
            gs_bits_overlap(address.bits, state->steps[first].in_use->pending.under[i].bits, GS_REGISTER_SET_WORDS))
            return false;
    return true;
}

/* It has no member if the first instruction cannot be one. */
static batch find_batch(run_patcher *runs, const gs_code_range *run, uint32_t first, gs_check_group *groups)
{
    const gs_sass_state *state = runs->patcher.state;
    batch found = {.run = run};
    for (uint32_t i = first; i < run->end && found.count < MOST_IN_BATCH; i++) {
        const gs_sass_check *check = new_global_check(runs, i);
        if (!check && found.count && state->flow.instructions[i].operation != GS_SASS_EXIT)
            continue;
        if (!check || (tag_to_note(state, check) && !can_note_late(&state->steps[i], check)) ||
            state->flow.guards[i] != state->flow.guards[first] || !is_ready(state, first, i, check->access))
            break;
        groups[found.count] = gather(runs, run, i, check);
        if (!gs_can_test_together(&runs->patcher, &groups[found.count]))
            break;
        found.count++;
        found.steps = (gs_code_range){first, i + 1};
    }
    return found;
}

static void emit_quick_run(run_patcher *runs, const gs_code_range *run)
{
    gs_patcher *patcher = &runs->patcher;
    uint32_t noted = 0;
    for (uint32_t i = run->first; i < run->end;) {
        gs_check_group groups[MOST_IN_BATCH];
        batch found = find_batch(runs, run, i, groups);
        if (found.count < 2) {
            emit_step(runs, run, i++, false, &noted);
            continue;
        }
        found.failed = gs_sass_new_label(patcher->code);
        found.back = gs_sass_new_label(patcher->code);
        *GS_PUSH(patcher->state->arena, runs->batches) = found;
        gs_sass_wait(patcher->code, gs_sass_waits_for(&patcher->state->flow.instructions[i]));
        gs_emit_joint_test(patcher, i, groups, found.count, found.failed);
        runs->is_in_batch = true;
        emit_steps(runs, run, found.steps, false, &noted);
        runs->is_in_batch = false;
        gs_sass_place(patcher->code, found.back);
        i = found.steps.end;
    }
}

static gs_sass_label label_of(run_patcher *runs, size_t index)
{
    return runs->entries[index] ? runs->entries[index] : gs_sass_label_at(runs->patcher.code, gs_sass_offset_of(index));
}

static void go_on_after(run_patcher *runs, const gs_code_range *range)
{
    const gs_sass_instruction *last = &runs->patcher.state->flow.instructions[range->end - 1];
    if ((last->operation != GS_SASS_EXIT && last->operation != GS_SASS_BRANCH) || last->flags & GS_SASS_IS_CONDITIONAL)
        gs_sass_branch(runs->patcher.code, label_of(runs, range->end));
}

/* The program's own code may lead there. */
static bool needs_detour(const gs_sass_state *state, const gs_code_range *stretch, size_t index)
{
    return index == stretch->first || index == gs_block_holding(state, index)->first;
}

static void make_entries(run_patcher *runs)
{
    const gs_code_range *run = runs->layout.runs.items;
    const gs_code_range *end = run + runs->layout.runs.count;
    GS_EACH (const gs_code_range, stretch, runs->layout.stretches) {
        for (size_t i = stretch->first; i < stretch->end; i++) {
            while (run + 1 < end && run->end < i)
                run++;
            if (i == run->end || needs_detour(runs->patcher.state, stretch, i))
                runs->entries[i] = gs_sass_new_label(runs->patcher.code);
        }
    }
}

/* Returns the first run after it. */
static const gs_code_range *emit_stretch(run_patcher *runs, const gs_code_range *stretch, const gs_code_range *run)
{
    gs_patcher *patcher = &runs->patcher;
    const gs_sass_state *state = patcher->state;
    for (size_t i = stretch->first; i < stretch->end;) {
        if (runs->entries[i])
            gs_sass_place(patcher->code, runs->entries[i]);
        if (needs_detour(state, stretch, i))
            *GS_PUSH(state->arena, runs->detours) =
                (gs_code_move){.from = gs_sass_offset_of(i), gs_sass_here(patcher->code)};
        if (state->steps[i].is_patched) {
            emit_quick_run(runs, run);
            i = run++->end;
            continue;
        }
        const gs_sass_instruction *instruction = &state->flow.instructions[i];
        gs_emit_copy(patcher, i++);
        if (instruction->flags & GS_SASS_HAS_TARGET)
            gs_sass_retarget(patcher->code, instruction,
                             label_of(runs, (size_t)instruction->target / GS_SASS_WORD_BYTES));
    }
    go_on_after(runs, stretch);
    return run;
}

static void detour(const gs_sass_flow *flow, gs_sass_word *words, size_t index, uint32_t target)
{
    words[index] = gs_sass_detour(flow->family, words[index], gs_sass_offset_of(index), target);
    if (index)
        gs_sass_set_field(&words[index - 1], GS_SASS_REUSE_BIT, GS_SASS_REUSE_BITS, 0);
}

/* Makes the instruction read another word of its bank. The offset's field ends at the same bit in all instructions,
 * but starts at one of two. */
static bool move_constant(const gs_sass_flow *flow, gs_sass_instruction *instruction, size_t source, uint32_t offset)
{
    enum { BANK_BIT = 54, LOWEST_OFFSET_BIT = 37, WORD_BITS = 2 };
    for (unsigned bit = LOWEST_OFFSET_BIT + WORD_BITS + 1; bit >= LOWEST_OFFSET_BIT + WORD_BITS; bit--) {
        gs_sass_word word = instruction->word;
        gs_sass_instruction moved;
        gs_sass_access accesses[GS_SASS_MAX_ACCESSES];
        gs_sass_set_field(&word, bit, BANK_BIT - bit, offset >> WORD_BITS & ((1U << (BANK_BIT - bit)) - 1));
        if (gs_sass_decode(flow->family, word, 0, &moved, accesses) && moved.sources[source].value == (int32_t)offset) {
            instruction->word = word;
            instruction->sources[source].value = (int32_t)offset;
            return true;
        }
    }
    return false;
}

/* Bank 0 has the generic address of the bank that holds __constant__ variables. In a twin that is a copy's, which the
 * program's pointers would not match. So the twin reads the original's address from its launch block instead. */
static bool note_constant_banks(gs_patcher *patcher)
{
    static const int32_t generic_address[] = {
        [GS_SASS_SM75] = 0x50, [GS_SASS_SM80] = 0x50, [GS_SASS_SM90] = 0xd0, [GS_SASS_SM100] = 0x120};
    const gs_sass_flow *flow = &patcher->state->flow;
    for (gs_sass_instruction *each = flow->instructions; each < flow->instructions + flow->count; each++) {
        for (size_t i = 0; flow->registers[each - flow->instructions].reads_constant && i < each->source_count; i++) {
            const gs_sass_operand *source = &each->sources[i];
            if (source->kind != GS_SASS_CONSTANT)
                continue;
            patcher->edit.constant_banks |= UINT32_C(1) << source->bank % 32;
            uint32_t byte = (uint32_t)source->value - (uint32_t)generic_address[flow->family];
            if (source->bank || byte >= sizeof(uint64_t) || !gs_sass_is_fixed(source->reg))
                continue;
            patcher->edit.constant_banks |= UINT32_C(1) << GS_VARIABLE_BANK;
            if (flow->kernel->calls_original_code ||
                !move_constant(flow, each, i, patcher->block + offsetof(gs_launch_header, constant_bank) + byte))
                return gs_fail(patcher->problem, "its machine code uses generic pointers to constant memory");
        }
    }
    return true;
}

static void join_code(run_patcher *runs)
{
    gs_patcher *patcher = &runs->patcher;
    const gs_sass_flow *flow = &patcher->state->flow;
    size_t added = 0;
    const gs_sass_word *copies = runs->layout.runs.count ? gs_sass_finish(patcher->code, &added) : NULL;
    gs_sass_word *words = GS_NEW_UNZEROED(patcher->state->arena, gs_sass_word, flow->count + added);
    bool *is_replaced = GS_NEW(patcher->state->arena, bool, flow->count);
    for (size_t i = 0; i < flow->count; i++)
        words[i] = flow->instructions[i].word;
    if (added)
        memcpy(words + flow->count, copies, added * sizeof *words);
    GS_EACH (const gs_code_move, move, runs->detours) {
        detour(flow, words, move->from / GS_SASS_WORD_BYTES, move->to);
        is_replaced[move->from / GS_SASS_WORD_BYTES] = true;
    }
    GS_EACH (gs_code_move, move, patcher->edit.moves)
        move->is_replaced = is_replaced[move->from / GS_SASS_WORD_BYTES];
    patcher->edit.code = (gs_span){.bytes = (const unsigned char *)words, (flow->count + added) * sizeof *words};
}

/* Enough for nearly every kernel. Beyond it, the lists grow. */
static void reserve_room(run_patcher *runs)
{
    enum { HANDLER_WORDS = 4096, WORDS_PER_PATCH = 64 };
    gs_patcher *patcher = &runs->patcher;
    size_t copies = 0;
    size_t patches = 0;
    GS_EACH (const gs_code_range, stretch, runs->layout.stretches) {
        copies += 2 * (size_t)(stretch->end - stretch->first);
        for (size_t i = stretch->first; i < stretch->end; i++)
            patches += patcher->state->steps[i].is_patched;
    }
    GS_RESERVE(patcher->state->arena, patcher->edit.moves, copies + patches);
    gs_sass_reserve(patcher->code, HANDLER_WORDS + copies + WORDS_PER_PATCH * patches);
}

static bool emit_all(run_patcher *runs)
{
    gs_patcher *patcher = &runs->patcher;
    if (setjmp(*patcher->on_refusal))
        return false;
    reserve_room(runs);
    make_entries(runs);
    const gs_code_range *next = runs->layout.runs.items;
    GS_EACH (const gs_code_range, stretch, runs->layout.stretches)
        next = emit_stretch(runs, stretch, next);
    GS_EACH (const batch, each, runs->batches) {
        gs_sass_place(patcher->code, each->failed);
        emit_steps(runs, each->run, each->steps, false, &(uint32_t){0});
        gs_sass_branch(patcher->code, each->back);
    }
    GS_EACH (const gs_code_range, run, runs->layout.runs) {
        uint32_t first = run->first;
        while (first < run->end && !runs->failed[first])
            first++;
        if (first == run->end)
            continue;
        emit_steps(runs, run, (gs_code_range){first, run->end}, true, NULL);
        go_on_after(runs, run);
    }
    gs_emit_second_tests(patcher);
    GS_EACH (const gs_late_release, late, patcher->releases) {
        gs_sass_place(patcher->code, late->from);
        gs_scratch_release(patcher, &late->scratch);
        gs_sass_branch(patcher->code, late->to);
    }
    return (gs_emit_use_entries(patcher) && gs_emit_failure_entries(patcher)) ||
           gs_fail(patcher->problem, "there is not enough memory to rewrite it");
}

bool gs_sass_patch(gs_sass_state *state, gs_kernel_edit *edit, gs_problem *problem)
{
    const gs_sass_flow *flow = &state->flow;
    jmp_buf on_refusal;
    run_patcher runs = {
        .patcher = {state,
                    gs_sass_begin(state->arena, flow->family, gs_sass_offset_of(flow->count), state->scoreboard),
                    {.registers = state->registers},
                    &on_refusal,
                    problem,
                    .block = flow->kernel->parameter_base + flow->kernel->block_offset},
        .entries = GS_NEW(state->arena, gs_sass_label, flow->count + 1),
        .failed = GS_NEW(state->arena, gs_sass_label, flow->count),
        .is_covered = GS_NEW(state->arena, uint8_t, flow->count)};
    lay_out_frame(&runs.patcher);
    runs.layout = gs_lay_out_code(state);
    if (!note_constant_banks(&runs.patcher) || (runs.layout.runs.count && !emit_all(&runs)))
        return false;
    join_code(&runs);
    *edit = runs.patcher.edit;
    state->plan->stack_beyond_limit_bytes = state->may_fill_stack ? edit->extra_stack_bytes : 0;
    edit->block_bytes = state->plan->block_bytes = gs_limit_offset(state->plan, state->plan->limits.count);
    return edit->block_bytes <= flow->kernel->max_block_bytes ||
           gs_fail(problem, "its parameters leave no room for the bounds of its arguments");
}
