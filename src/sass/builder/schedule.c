/* Stalls and waits. An instruction's stall holds back the next one, so a delay goes into the instruction before. */
#include "sass/builder/state.h"

enum {
    /* A scoreboard is raised only two cycles after its instruction, and a pipe takes no more than that anyway. */
    SHORTEST_STALL = 2,
    LONGEST_STALL = 15,
    LONGEST_STALL_WITHOUT_YIELD = 11,
    GUARD_CYCLES = 13,
    COPY_CYCLES = 15, /* the longest fixed latency, but for matrix products */
    MATRIX_CYCLES = 40,
    MOST_IN_FLIGHT = 32, /* a scoreboard's counter has six bits */
    NOP = 0x7918,
};

/* The cycles from a result of fixed latency to its use. None is less than what ptxas leaves. */
static const struct {
    uint8_t within_alu, across_pipes, to_memory;
} latencies[] = {
    [GS_SASS_SM75] = {4, 6, 8},
    [GS_SASS_SM80] = {4, 6, 6},
    [GS_SASS_SM90] = {4, 6, 6},
    [GS_SASS_SM100] = {6, 6, 7},
};

static uint32_t later(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static bool is_predicate(unsigned reg)
{
    return reg >= GS_SASS_P0;
}

static unsigned stall_of(gs_sass_word word)
{
    return (unsigned)gs_sass_field(word, GS_SASS_STALL_BIT, 4);
}

/* With its yield bit set, an instruction keeps the scheduler on its warp. That needs a stall of 1 to 11. */
static void set_stall(gs_sass_word *word, unsigned stall)
{
    gs_sass_set_field(word, GS_SASS_STALL_BIT, 4, stall);
    gs_sass_set_field(word, GS_SASS_YIELD_BIT, 1, stall && stall <= LONGEST_STALL_WITHOUT_YIELD);
}

void gs_sass_set_control(gs_sass_word *word, unsigned stall, unsigned waits)
{
    enum { BOTH_UNUSED = GS_SASS_NO_SCOREBOARD << 3 | GS_SASS_NO_SCOREBOARD };
    set_stall(word, stall);
    gs_sass_set_field(word, GS_SASS_WRITE_SCOREBOARD_BIT, 6 + GS_SASS_SCOREBOARDS, waits << 6 | BOTH_UNUSED);
}

static uint8_t latency_between(gs_sass_family family, gs_sass_pipe writer, gs_sass_pipe user, bool of_predicate)
{
    if (user == GS_SASS_ALU_PIPE && writer == GS_SASS_ALU_PIPE)
        return latencies[family].within_alu;
    if (of_predicate && (user >= GS_SASS_DISPATCH_PIPE || writer == GS_SASS_DISPATCH_PIPE))
        return GUARD_CYCLES;
    return user >= GS_SASS_VARIABLE_PIPE ? latencies[family].to_memory : latencies[family].across_pipes;
}

void gs_sass_start_schedule(gs_sass_builder *builder)
{
    for (unsigned user = 0; user < GS_SASS_PIPES; user++)
        for (unsigned writer = 0; writer < GS_SASS_PIPES; writer++)
            for (unsigned of_predicate = 0; of_predicate < 2; of_predicate++)
                builder->latencies[user][writer][of_predicate] =
                    latency_between(builder->family, writer, user, of_predicate);
    builder->epoch = 1;
    builder->cycle = GUARD_CYCLES;
}

static unsigned take_waits(gs_sass_builder *builder)
{
    unsigned waits = builder->waits;
    builder->waits = 0;
    if (waits >> builder->scoreboard & 1) {
        builder->epoch++;
        builder->in_flight = 0;
    }
    return waits;
}

static void take_guard(gs_sass_builder *builder, gs_sass_word *word)
{
    gs_sass_set_field(word, GS_SASS_GUARD_BIT, 4, gs_sass_predicate_bits(builder->guard));
    builder->guard.kind = GS_SASS_ABSENT;
}

static void append(gs_sass_builder *builder, gs_sass_word word, bool is_copy)
{
    if (builder->code.count < builder->code.capacity)
        builder->code.items[builder->code.count++] = word;
    else
        *GS_PUSH(builder->arena, builder->code) = word;
    builder->cycle += stall_of(word);
    builder->follows_copy = is_copy;
}

static void pad(gs_sass_builder *builder, unsigned cycles, unsigned waits)
{
    gs_sass_word word = {NOP, 0};
    gs_sass_set_control(&word, cycles > LONGEST_STALL ? LONGEST_STALL : later(cycles, SHORTEST_STALL), waits);
    append(builder, word, false);
}

/* This may lengthen the instruction before a label. Only the path that falls through has anything pending there. */
static void delay_until(gs_sass_builder *builder, uint32_t cycle)
{
    while (builder->cycle < cycle) {
        gs_sass_word *last = &builder->code.items[builder->code.count - 1];
        unsigned stall = stall_of(*last);
        unsigned missing = cycle - builder->cycle;
        if (!stall || stall + missing > LONGEST_STALL) {
            pad(builder, missing, 0);
            continue;
        }
        set_stall(last, stall + missing);
        builder->cycle = cycle;
    }
}

void gs_sass_stall_at_least(gs_sass_builder *builder, unsigned cycles)
{
    delay_until(builder, builder->cycle + cycles - stall_of(builder->code.items[builder->code.count - 1]));
}

/* A copy's stall was chosen for its own successor. */
static void end_copies(gs_sass_builder *builder)
{
    if (builder->follows_copy && stall_of(builder->code.items[builder->code.count - 1]) == 1)
        delay_until(builder, builder->cycle + SHORTEST_STALL - 1);
}

static unsigned latency(const gs_sass_builder *builder, unsigned reg, gs_sass_pipe user)
{
    return builder->latencies[user][builder->registers[reg].writer][is_predicate(reg)];
}

/* Returns the cycle from which the registers can be used, and asks for a wait if they are in flight. */
static uint32_t ready_at(gs_sass_builder *builder, gs_sass_span span, gs_sass_pipe user, bool writes)
{
    uint32_t ready = 0;
    if (!span.count || gs_sass_is_fixed(span.first))
        return ready;
    for (unsigned reg = span.first; reg < span.first + span.count; reg++) {
        const gs_sass_register_timing *timing = &builder->registers[reg];
        if (timing->write_epoch == builder->epoch || (writes && timing->read_epoch == builder->epoch))
            builder->waits |= 1U << builder->scoreboard;
        ready = later(ready, timing->written_at + latency(builder, reg, user));
        ready = later(ready, writes ? timing->writable_at : timing->readable_at);
    }
    return ready;
}

static uint32_t guard_ready_at(gs_sass_builder *builder)
{
    gs_sass_span guard = {builder->guard.reg, builder->guard.kind != GS_SASS_ABSENT};
    return ready_at(builder, guard, GS_SASS_DISPATCH_PIPE, false);
}

static void note_write(gs_sass_builder *builder, gs_sass_span span, gs_sass_pipe pipe)
{
    for (unsigned reg = span.first; reg < span.first + span.count && reg < GS_SASS_UPT && !gs_sass_is_fixed(reg);
         reg++) {
        gs_sass_register_timing *timing = &builder->registers[reg];
        if (pipe == GS_SASS_VARIABLE_PIPE) {
            timing->write_epoch = builder->epoch;
            continue;
        }
        timing->written_at = builder->cycle;
        timing->writer = pipe;
        builder->own_done_at = later(builder->own_done_at, builder->cycle + latency(builder, reg, GS_SASS_BRANCH_PIPE));
    }
}

/* Once the results are written, the sources have been read. So one scoreboard covers both. */
static void raise_scoreboard(gs_sass_builder *builder, const gs_sass_draft *draft, gs_sass_word *word)
{
    gs_sass_set_field(word, draft->results[0].count ? GS_SASS_WRITE_SCOREBOARD_BIT : GS_SASS_READ_SCOREBOARD_BIT, 3,
                      builder->scoreboard);
    for (size_t i = 0; i < GS_COUNT_OF(draft->sources); i++) {
        gs_sass_span span = draft->sources[i];
        for (unsigned reg = span.first; reg < span.first + span.count && !gs_sass_is_fixed(reg); reg++)
            builder->registers[reg].read_epoch = builder->epoch;
    }
    if (++builder->in_flight == MOST_IN_FLIGHT)
        builder->waits |= 1U << builder->scoreboard;
}

__attribute__((flatten)) void gs_sass_issue(gs_sass_builder *builder, const gs_sass_draft *draft)
{
    end_copies(builder);
    uint32_t ready = guard_ready_at(builder);
    for (size_t i = 0; i < GS_COUNT_OF(draft->sources); i++)
        ready = later(ready, ready_at(builder, draft->sources[i], draft->pipe, false));
    for (size_t i = 0; i < GS_COUNT_OF(draft->results); i++)
        ready = later(ready, ready_at(builder, draft->results[i], draft->pipe, true));
    delay_until(builder, ready);

    gs_sass_word word = draft->word;
    take_guard(builder, &word);
    gs_sass_set_control(&word, draft->pipe == GS_SASS_BRANCH_PIPE ? GS_SASS_BRANCH_STALL : SHORTEST_STALL,
                        take_waits(builder));
    for (size_t i = 0; i < GS_COUNT_OF(draft->results); i++)
        note_write(builder, draft->results[i], draft->pipe);
    if (draft->pipe == GS_SASS_VARIABLE_PIPE)
        raise_scoreboard(builder, draft, &word);
    append(builder, word, false);
}

void gs_sass_issue_with_stall(gs_sass_builder *builder, gs_sass_word word, unsigned stall)
{
    end_copies(builder);
    take_guard(builder, &word);
    gs_sass_set_control(&word, stall, take_waits(builder));
    append(builder, word, false);
}

void gs_sass_drain(gs_sass_builder *builder, unsigned cycles_later, bool includes_copies)
{
    if (includes_copies)
        end_copies(builder);
    uint32_t done_at = later(builder->own_done_at, includes_copies ? builder->copies_done_at : 0);
    delay_until(builder, later(done_at, cycles_later) - cycles_later);
    if (builder->in_flight)
        builder->waits |= 1U << builder->scoreboard;
}

void gs_sass_only_if(gs_sass_builder *builder, gs_sass_operand predicate)
{
    builder->guard = predicate;
}

void gs_sass_wait(gs_sass_builder *builder, unsigned scoreboards)
{
    builder->waits |= scoreboards;
}

void gs_sass_idle(gs_sass_builder *builder, unsigned cycles)
{
    end_copies(builder);
    for (uint32_t end = builder->cycle + cycles; builder->cycle < end;)
        pad(builder, end - builder->cycle, take_waits(builder));
}

void gs_sass_forget_copies(gs_sass_builder *builder)
{
    builder->cycle = later(builder->cycle, builder->copies_done_at);
}

/* The opcodes of memory instructions end in 0x180 to 0x1bf. */
static bool has_fixed_latency(gs_sass_word word)
{
    return (word.low & 0x1c0) != 0x180;
}

static unsigned latency_of_copy(const gs_sass_builder *builder, const gs_sass_instruction *copy, gs_sass_operand result)
{
    if (result.reg >= GS_SASS_UR0)
        return COPY_CYCLES;
    switch (copy->operation) {
    case GS_SASS_MOVE: /* CS2R, which clears a pair, is slower */
        return result.count > 1 ? COPY_CYCLES : latencies[builder->family].to_memory;
    case GS_SASS_ADD:
    case GS_SASS_MULTIPLY_ADD:
    case GS_SASS_SHIFT_ADD:
    case GS_SASS_SELECT:
    case GS_SASS_LOGIC:
    case GS_SASS_SHIFT_RIGHT:
        return latencies[builder->family].to_memory;
    default:
        return copy->flags & GS_SASS_CROSSES_LANES ? MATRIX_CYCLES : COPY_CYCLES;
    }
}

static void hold_back(gs_sass_builder *builder, gs_sass_operand operand, unsigned cycles, bool is_written)
{
    if (operand.kind != GS_SASS_REGISTER || gs_sass_is_fixed(operand.reg))
        return;
    uint32_t end = builder->cycle + cycles;
    for (unsigned reg = operand.reg; reg < operand.reg + operand.count && reg < GS_SASS_REGISTERS; reg++) {
        gs_sass_register_timing *timing = &builder->registers[reg];
        timing->writable_at = later(timing->writable_at, end);
        if (is_written)
            timing->readable_at = later(timing->readable_at, end);
    }
    builder->copies_done_at = later(builder->copies_done_at, end);
}

/* A matrix product goes on reading its sources after it has issued. */
static void note_copy(gs_sass_builder *builder, const gs_sass_instruction *copy)
{
    for (size_t i = 0; i < copy->result_count; i++)
        hold_back(builder, copy->results[i], latency_of_copy(builder, copy, copy->results[i]), true);
    for (size_t i = 0; i < copy->source_count && copy->flags & GS_SASS_CROSSES_LANES; i++)
        hold_back(builder, copy->sources[i], COPY_CYCLES, false);
}

uint32_t gs_sass_copy(gs_sass_builder *builder, const gs_sass_instruction *instruction)
{
    gs_sass_word word = instruction->word;
    gs_sass_drain(builder, 0, false);
    if (builder->waits)
        end_copies(builder);
    if (builder->guard.kind != GS_SASS_ABSENT) {
        delay_until(builder, guard_ready_at(builder));
        take_guard(builder, &word);
    }
    word.high |= (uint64_t)take_waits(builder) << (GS_SASS_WAIT_BIT - 64);
    /* The next instruction may not be the one that the sources were kept for. */
    gs_sass_set_field(&word, GS_SASS_REUSE_BIT, GS_SASS_REUSE_BITS, 0);
    if (has_fixed_latency(word))
        note_copy(builder, instruction);
    uint32_t offset = gs_sass_here(builder);
    append(builder, word, true);
    return offset;
}
