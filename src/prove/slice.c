/* Cuts a program down to what its addresses and branches depend on, and finds the slots that outlive a block. A proof
 * copies those at every branch, and must merge those that are live at every join. */
#include <string.h>

#include "prove/program.h"

typedef struct {
    gs_prover *prover;
    gs_program *program;
    gs_arena *scratch;
    size_t slot_count;
    bool *is_needed, *crosses;
    uint32_t *renumbered;
    uint32_t *written_in; /* by slot: 1 + the block that was last seen to write it */
    uint32_t block;
    uint64_t *set;
    bool changed;
} slicer;

/* Returns the slot's number from now on. */
typedef uint32_t slot_visitor(slicer *at, uint32_t slot);

static void visit_source(slicer *at, gs_proof_source *source, slot_visitor *visit)
{
    if (source->kind == GS_FROM_SLOT)
        source->index = visit(at, source->index);
}

static void each_read(slicer *at, gs_operation *operation, slot_visitor *visit)
{
    visit_source(at, &operation->a, visit);
    visit_source(at, &operation->b, visit);
    visit_source(at, &operation->c, visit);
    if (operation->action == GS_DO_CALL)
        GS_EACH (gs_handover, argument, at->program->calls.items[operation->index].arguments)
            argument->from = visit(at, argument->from);
}

static void each_write(slicer *at, gs_operation *operation, slot_visitor *visit)
{
    if (operation->result != GS_NO_SLOT)
        operation->result = visit(at, operation->result);
    if (operation->action == GS_DO_CALL)
        GS_EACH (gs_handover, result, at->program->calls.items[operation->index].results)
            result->to = visit(at, result->to);
}

static void each_read_at_end(slicer *at, gs_routine *routine, gs_basic_block *block, slot_visitor *visit)
{
    GS_EACH (gs_edge, edge, block->edges) {
        visit_source(at, &edge->condition, visit);
        if (edge->target == GS_TO_CALLER && routine)
            GS_EACH (uint32_t, result, routine->results)
                *result = visit(at, *result);
    }
}

static uint32_t need(slicer *at, uint32_t slot)
{
    at->changed |= !at->is_needed[slot];
    at->is_needed[slot] = true;
    return slot;
}

static bool is_needed(const slicer *at, const gs_operation *operation)
{
    return operation->result == GS_NO_SLOT || at->is_needed[operation->result];
}

static void need_sources(slicer *at, gs_handover *handovers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (at->is_needed[handovers[i].to])
            need(at, handovers[i].from);
}

static void find_needed(slicer *at)
{
    gs_program *program = at->program;
    do {
        at->changed = false;
        for (gs_basic_block *block = program->blocks.items + program->blocks.count; block-- > program->blocks.items;) {
            each_read_at_end(at, NULL, block, need);
            for (size_t i = block->operations.count; i-- > 0;)
                if (block->operations.items[i].action != GS_DO_CALL && is_needed(at, &block->operations.items[i]))
                    each_read(at, &block->operations.items[i], need);
        }
        GS_EACH (gs_call, call, program->calls) {
            need_sources(at, call->arguments.items, call->arguments.count);
            need_sources(at, call->results.items, call->results.count);
        }
    } while (at->changed);
}

static size_t keep_needed(const slicer *at, gs_handover *handovers, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (at->is_needed[handovers[i].to])
            handovers[kept++] = handovers[i];
    return kept;
}

static void drop_unneeded(slicer *at)
{
    GS_EACH (gs_basic_block, block, at->program->blocks) {
        size_t kept = 0;
        GS_EACH (const gs_operation, operation, block->operations)
            if (is_needed(at, operation))
                block->operations.items[kept++] = *operation;
        block->operations.count = kept;
    }
    GS_EACH (gs_call, call, at->program->calls) {
        call->arguments.count = keep_needed(at, call->arguments.items, call->arguments.count);
        call->results.count = keep_needed(at, call->results.items, call->results.count);
        GS_EACH (const gs_handover, result, call->results) {
            if (!at->crosses[result->from])
                *GS_PUSH(&at->prover->arena, at->program->routines.items[call->routine].results) = result->from;
            at->crosses[result->from] = true;
        }
    }
}

static void renumber_words(slicer *at)
{
    gs_prover *prover = at->prover;
    const gs_parameter_word *all = prover->words.items;
    uint32_t *numbers = GS_NEW(at->scratch, uint32_t, gs_prover_value_count(prover));
    memset(&prover->words, 0, sizeof prover->words);
    GS_EACH (gs_basic_block, block, at->program->blocks)
        GS_EACH (gs_operation, operation, block->operations) {
            gs_proof_source *word = &operation->a; /* only `a` is ever a parameter word */
            if (word->kind != GS_FROM_LAUNCH || word->index < GS_VALUE_WORDS)
                continue;
            if (!numbers[word->index]) {
                numbers[word->index] = (uint32_t)gs_prover_value_count(prover);
                *GS_PUSH(&prover->arena, prover->words) = all[word->index - GS_VALUE_WORDS];
            }
            word->index = numbers[word->index];
        }
}

static uint32_t note_read(slicer *at, uint32_t slot)
{
    at->crosses[slot] |= at->written_in[slot] != at->block + 1;
    return slot;
}

static uint32_t note_write(slicer *at, uint32_t slot)
{
    at->written_in[slot] = at->block + 1;
    return slot;
}

static uint32_t renumber(slicer *at, uint32_t slot)
{
    return at->renumbered[slot];
}

/* In the order of execution. */
static void each_slot(slicer *at, slot_visitor *read, slot_visitor *write)
{
    for (at->block = 0; at->block < at->program->blocks.count; at->block++) {
        gs_basic_block *block = &at->program->blocks.items[at->block];
        GS_EACH (gs_operation, operation, block->operations) {
            each_read(at, operation, read);
            each_write(at, operation, write);
        }
        each_read_at_end(at, NULL, block, read);
    }
}

static void renumber_slots(slicer *at)
{
    gs_program *program = at->program;
    uint8_t *bits = memcpy(GS_NEW(at->scratch, uint8_t, at->slot_count + 1),
                           at->slot_count ? program->slot_bits.items : (const uint8_t *)"", at->slot_count);
    uint32_t count = 0;
    GS_EACH (gs_routine, routine, program->routines) {
        uint32_t first = count;
        for (uint32_t slot = routine->first_slot; slot < routine->end_slot; slot++)
            if (at->crosses[slot])
                program->slot_bits.items[at->renumbered[slot] = count++] = bits[slot];
        routine->first_slot = first;
        routine->end_slot = count;
        GS_EACH (uint32_t, result, routine->results)
            *result = renumber(at, *result);
    }
    program->state_slots = count;
    for (uint32_t slot = 0; slot < at->slot_count; slot++)
        if (at->is_needed[slot] && !at->crosses[slot])
            program->slot_bits.items[at->renumbered[slot] = count++] = bits[slot];
    program->slot_bits.count = count;
    each_slot(at, renumber, renumber);
    GS_EACH (gs_call, call, program->calls) {
        GS_EACH (gs_handover, argument, call->arguments)
            argument->to = renumber(at, argument->to);
        GS_EACH (gs_handover, result, call->results)
            result->from = renumber(at, result->from);
    }
}

static uint32_t add_to_set(slicer *at, uint32_t slot)
{
    if (slot < at->program->state_slots)
        at->set[slot / 64] |= UINT64_C(1) << slot % 64;
    return slot;
}

static uint32_t take_from_set(slicer *at, uint32_t slot)
{
    if (slot < at->program->state_slots)
        at->set[slot / 64] &= ~(UINT64_C(1) << slot % 64);
    return slot;
}

static void list_set(const slicer *at, const uint64_t *set, size_t words, gs_indices *list)
{
    for (size_t word = 0; word < words; word++)
        for (uint64_t rest = set[word]; rest; rest &= rest - 1)
            *GS_PUSH(&at->prover->arena, *list) = (uint32_t)(64 * word) + (uint32_t)__builtin_ctzll(rest);
}

static void update_live(slicer *at, gs_routine *routine, uint32_t index, uint64_t *live, size_t words)
{
    gs_basic_block *block = &at->program->blocks.items[index];
    memset(at->set, 0, words * sizeof *live);
    GS_EACH (const gs_edge, edge, block->edges)
        for (size_t word = 0; word < words && edge->target != GS_TO_CALLER; word++)
            at->set[word] |= live[edge->target * words + word];
    each_read_at_end(at, routine, block, add_to_set);
    for (size_t i = block->operations.count; i-- > 0;) {
        each_write(at, &block->operations.items[i], take_from_set);
        each_read(at, &block->operations.items[i], add_to_set);
    }
    at->changed |= memcmp(live + index * words, at->set, words * sizeof *live) != 0;
    memcpy(live + index * words, at->set, words * sizeof *live);
}

static void find_carried(slicer *at, uint32_t header, const uint64_t *live, size_t words)
{
    gs_basic_block *blocks = at->program->blocks.items;
    memset(at->set, 0, words * sizeof *live);
    for (uint32_t index = header; index <= blocks[header].last_block; index++)
        if (gs_is_in_loop(at->program, index, header))
            GS_EACH (gs_operation, operation, blocks[index].operations)
                each_write(at, operation, add_to_set);
    for (size_t word = 0; word < words; word++)
        at->set[word] &= live[word];
    list_set(at, at->set, words, &blocks[header].carried);
}

static void find_live(slicer *at)
{
    gs_program *program = at->program;
    size_t words = program->state_slots / 64 + 1;
    uint64_t *live = GS_NEW(at->scratch, uint64_t, program->blocks.count * words);
    at->set = GS_NEW(at->scratch, uint64_t, words);
    GS_EACH (gs_routine, routine, program->routines)
        do {
            at->changed = false;
            for (uint32_t index = routine->end_block; index-- > routine->first_block;)
                update_live(at, routine, index, live, words);
        } while (at->changed);
    for (uint32_t index = 0; index < program->blocks.count; index++) {
        list_set(at, live + index * words, words, &program->blocks.items[index].live);
        if (program->blocks.items[index].loop == index)
            find_carried(at, index, live + index * words, words);
    }
}

void gs_slice(gs_prover *prover, gs_arena *scratch)
{
    size_t count = prover->program->slot_bits.count;
    slicer at = {.prover = prover,
                 .program = prover->program,
                 .scratch = scratch,
                 .slot_count = count,
                 .is_needed = GS_NEW(scratch, bool, count),
                 .crosses = GS_NEW(scratch, bool, count),
                 .renumbered = GS_NEW(scratch, uint32_t, count),
                 .written_in = GS_NEW(scratch, uint32_t, count)};
    find_needed(&at);
    drop_unneeded(&at);
    renumber_words(&at);
    each_slot(&at, note_read, note_write);
    renumber_slots(&at);
    find_live(&at);
}
