/* Finds registers for inserted code. Dead ones cost nothing. Otherwise live ones are saved below the stack pointer. */
#include "instrument/sass/emit/patcher.h"

enum { GENERAL_WORDS = 4, SLOW_CYCLES = 64 };

typedef struct {
    gs_patcher *patcher;
    gs_register_set barred, pending, taken;
    const gs_register_set *live;
} register_pool;

static _Noreturn void refuse(gs_patcher *patcher)
{
    gs_fail(patcher->problem, "its machine code leaves no registers for checks");
    longjmp(*patcher->on_refusal, 1);
}

/* Waiting for a load would cost more than saving a register. */
static const struct {
    bool live, pending, slow;
} tolerances[] = {
    {false, false, false}, {true, false, false}, {false, true, false}, {true, true, false}, {true, true, true}};

static uint64_t usable(const register_pool *pool, size_t tolerance, size_t word)
{
    return ~(pool->barred.bits[word] | pool->taken.bits[word] |
             (tolerances[tolerance].live ? 0 : pool->live->bits[word]) |
             (tolerances[tolerance].pending ? 0 : pool->pending.bits[word]) |
             (tolerances[tolerance].slow ? 0 : pool->patcher->state->slow.bits[word]));
}

static uint16_t take_registers(register_pool *pool, unsigned count)
{
    unsigned limit = pool->patcher->state->free_registers;
    for (size_t tolerance = 0; tolerance < GS_COUNT_OF(tolerances); tolerance++) {
        for (size_t word = 0; 64 * word < limit; word++) {
            uint64_t starts = usable(pool, tolerance, word);
            if (limit < 64 * (word + 1))
                starts &= (UINT64_C(1) << limit % 64) - 1;
            if (count >= 2)
                starts &= starts >> 1 & UINT64_C(0x5555555555555555);
            if (count == 4)
                starts &= starts >> 2 & UINT64_C(0x1111111111111111);
            if (!starts)
                continue;
            unsigned bit = (unsigned)__builtin_ctzll(starts);
            pool->taken.bits[word] |= ((UINT64_C(1) << count) - 1) << bit;
            return (uint16_t)(64 * word + bit);
        }
    }
    refuse(pool->patcher);
}

static uint16_t take_predicate(register_pool *pool)
{
    for (size_t tolerance = 0; tolerance < GS_COUNT_OF(tolerances); tolerance++) {
        for (unsigned reg = GS_SASS_PT; reg-- > GS_SASS_P0;) {
            if (usable(pool, tolerance, reg / 64) >> reg % 64 & 1) {
                gs_bits_add(pool->taken.bits, reg);
                return (uint16_t)reg;
            }
        }
    }
    refuse(pool->patcher);
}

static bool overlap(const gs_register_set *a, const gs_register_set *b)
{
    return gs_bits_overlap(a->bits, b->bits, GS_REGISTER_SET_WORDS);
}

static int32_t saving_place(size_t index)
{
    return -(int32_t)((index + 1) * sizeof(uint32_t));
}

static void save(const register_pool *pool, const gs_pending_registers *pending, gs_scratch *scratch)
{
    gs_sass_builder *code = pool->patcher->code;
    bool uses_stack = overlap(&pool->taken, pool->live) && !pool->patcher->frame_bytes;
    for (unsigned i = 0; i < GS_SASS_SCOREBOARDS; i++)
        if (overlap(&pool->taken, &pending->under[i]) ||
            (uses_stack && gs_bits_have(pending->under[i].bits, GS_SASS_STACK_POINTER)))
            gs_sass_wait(code, 1U << i);
    if (overlap(&pool->taken, &pool->patcher->state->slow))
        gs_sass_idle(code, SLOW_CYCLES);
    GS_EACH_BIT(reg, pool->taken.bits, GENERAL_WORDS)
    {
        if (!gs_bits_have(pool->live->bits, reg))
            continue;
        gs_sass_store_local(code, GS_SASS_STACK_POINTER, saving_place(scratch->saved_count), (unsigned)reg, 4);
        scratch->saved[scratch->saved_count++] = (uint16_t)reg;
    }
    if (scratch->saved_predicates)
        gs_sass_save_predicates(code, scratch->keeper);
}

static gs_scratch borrow(gs_patcher *patcher, size_t index, gs_scratch_time time, gs_scratch_wanted wanted,
                         const gs_register_set *kept)
{
    const gs_sass_state *state = patcher->state;
    const gs_sass_instruction *instruction = &state->flow.instructions[index];
    bool is_after = time == GS_AFTER_INSTRUCTION;
    const gs_pending_registers *pending = &state->steps[index].in_use[is_after].pending;
    register_pool pool = {patcher, state->asynchronous, .live = &state->steps[index].in_use[is_after].live};
    gs_bits_add_all(pool.barred.bits, kept->bits, GS_REGISTER_SET_WORDS);
    gs_bits_add(pool.barred.bits, GS_SASS_STACK_POINTER);
    gs_bits_add_operands(pool.barred.bits, &instruction->guard, 1);
    if (time != GS_AFTER_INSTRUCTION)
        gs_bits_add_operands(pool.barred.bits, instruction->sources, instruction->source_count);
    if (time != GS_BEFORE_INSTRUCTION)
        gs_bits_add_operands(pool.barred.bits, instruction->results, instruction->result_count);
    for (unsigned i = 0; i < GS_SASS_SCOREBOARDS; i++)
        gs_bits_add_all(pool.pending.bits, pending->under[i].bits, GS_REGISTER_SET_WORDS);

    gs_scratch scratch = {.quad = wanted.quads ? take_registers(&pool, 4) : 0};
    for (size_t i = 0; i < wanted.pairs; i++)
        scratch.pairs[i] = take_registers(&pool, 2);
    for (size_t i = 0; i < wanted.singles; i++)
        scratch.singles[i] = take_registers(&pool, 1);
    for (size_t i = 0; i < wanted.predicates; i++) {
        scratch.predicates[i] = take_predicate(&pool);
        if (gs_bits_have(pool.live->bits, scratch.predicates[i]))
            scratch.saved_predicates |= 1U << (scratch.predicates[i] - GS_SASS_P0);
    }
    if (scratch.saved_predicates)
        scratch.keeper = take_registers(&pool, 1);
    save(&pool, pending, &scratch);
    return scratch;
}

gs_scratch gs_scratch_borrow(gs_patcher *patcher, size_t index, gs_scratch_time time, gs_scratch_wanted wanted)
{
    return borrow(patcher, index, time, wanted, &(gs_register_set){0});
}

gs_scratch gs_scratch_borrow_keeping(gs_patcher *patcher, size_t index, const gs_register_set *kept,
                                     gs_scratch_wanted wanted)
{
    return borrow(patcher, index, GS_BEFORE_INSTRUCTION, wanted, kept);
}

void gs_scratch_release(gs_patcher *patcher, const gs_scratch *scratch)
{
    if (scratch->saved_predicates)
        gs_sass_restore_predicates(patcher->code, scratch->keeper, scratch->saved_predicates);
    for (size_t i = 0; i < scratch->saved_count; i++)
        gs_sass_load_local(patcher->code, scratch->saved[i], GS_SASS_STACK_POINTER, saving_place(i), 4);
}

void gs_scratch_release_and_branch(gs_patcher *patcher, const gs_scratch *scratch, gs_sass_operand guard,
                                   gs_sass_label label)
{
    gs_sass_operand predicate = gs_sass_register(scratch->predicates[0]);
    bool is_restored = scratch->saved_predicates >> (predicate.reg - GS_SASS_P0) & 1;
    if (is_restored) {
        gs_late_release *late = GS_PUSH(patcher->state->arena, patcher->releases);
        *late = (gs_late_release){gs_sass_new_label(patcher->code), label, *scratch};
        label = late->from;
    } else {
        gs_scratch_release(patcher, scratch);
    }
    gs_sass_branch_if_any(patcher->code, predicate.reg, guard, label);
    if (is_restored)
        gs_scratch_release(patcher, scratch);
}
