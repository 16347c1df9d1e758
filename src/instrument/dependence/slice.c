/* This is a liveness analysis in which only the steps of the slice count as uses.
 *
 * Machine code often writes a register under a predicate, and reads it only under the same one. What the register held
 * before is then not needed. So a variable's demand also says for which values of each predicate it is needed. */
#include "instrument/dependence/slice.h"

#include <string.h>

#include "instrument/dependence/control.h"
#include "instrument/dependence/divergence.h"
#include "instrument/dependence/literals.h"

/* What matters of a value. These combine as flags. */
typedef enum {
    NEEDS_NOTHING = 0,
    NEEDS_LOW_BITS = 1, /* those below GS_KEPT_ALIGNMENT */
    NEEDS_POSITION = 2, /* of a pointer in its object */
    NEEDS_NULLNESS = 4,
    NEEDS_LOW_HALF = 8, /* 16 bits */
    NEEDS_VALUE = 15,
} relevance;

/* A relevance, and above it a bit for each literal under which the variable may be needed. 0 if it is not needed. */
typedef uint32_t demand;

enum { MAX_EFFORT = 1 << 25 };

typedef struct {
    demand *at_start; /* by variable, if they are reused */
    uint32_t changed_at, visited_at;
    bool is_needed, branch_is_needed, is_stale;
    bool is_shared; /* another block has the same at_start, so that must not change */
} block_state;

typedef struct {
    const gs_dependence_graph *graph;
    const uint32_t *case_of_block; /* or NULL */
    gs_case_slice *slices;
    bool *needs_table_read;
    unsigned root_flags;
    block_state *blocks;
    uint32_t *to_mark;
    gs_control control;
    const bool *divergent_blocks; /* NULL until they are needed */
    gs_literal_sets live;         /* a demand for each variable */
    uint32_t clock;
    size_t effort;
    bool has_changed;
} slicer;

static void need_block(slicer *at, uint32_t block)
{
    size_t count = 0;
    at->blocks[block].is_needed = true;
    for (at->to_mark[count++] = block; count;) {
        for (const gs_controller *each = at->control.of_block[at->to_mark[--count]]; each; each = each->next) {
            block_state *branch = &at->blocks[each->block];
            if (branch->branch_is_needed)
                continue;
            at->has_changed = branch->is_stale = branch->branch_is_needed = true;
            if (!branch->is_needed)
                at->to_mark[count++] = each->block;
            branch->is_needed = true;
        }
    }
}

/* Returns the demand for the step's results, and leaves what is still needed of the variables' old values. */
static demand take_results(slicer *at, const gs_graph_step *step, const gs_step_operand *results)
{
    demand taken = 0;
    bool kills = at->graph->reuses_variables;
    if (kills)
        gs_literal_sets_forget(&at->live, results, step->write_count);
    for (size_t i = 0; i < step->write_count; i++) {
        demand *live = &at->live.sets[results[i].index];
        /* The low bits of a carry or an upper word come from all bits of the sources. */
        bool is_upper = kills && (i || results[i].index < GS_TRACKED_PREDICATES);
        if (*live && (!step->guard || *live & gs_bit_of_literal(step->guard)))
            taken |= *live | (is_upper && *live & (NEEDS_LOW_BITS | NEEDS_LOW_HALF) ? NEEDS_VALUE : 0);
        if (kills)
            *live = step->guard ? gs_literals_given(*live, step->guard ^ 1) : 0;
    }
    return taken;
}

static relevance need_of_source(relevance of_result, gs_reading reading)
{
    bool is_low = !(of_result & ~(NEEDS_LOW_BITS | NEEDS_LOW_HALF));
    switch (reading) {
    case GS_READ_COPY:
        return of_result;
    case GS_READ_ADDEND:
        /* A sum that is compared with zero may be a difference of pointers. */
        return of_result & NEEDS_NULLNESS ? NEEDS_VALUE : of_result;
    case GS_READ_BITWISE:
        return is_low ? of_result : NEEDS_VALUE;
    case GS_READ_LOW_HALF:
        return NEEDS_LOW_HALF;
    case GS_READ_FOR_UPPER_HALF:
        return is_low ? NEEDS_NOTHING : NEEDS_VALUE;
    case GS_READ_LOW_BITS:
        return NEEDS_LOW_BITS;
    case GS_READ_ADDRESS:
        return NEEDS_POSITION;
    case GS_READ_NULL_TEST:
        return NEEDS_NULLNESS;
    default:
        return NEEDS_VALUE;
    }
}

/* A block may be followed many times, and unrolled code reads the same words. */
static void need_parameters(slicer *at, uint32_t block, const gs_step_operand *source, bool needs_value)
{
    if (!at->case_of_block)
        return;
    if (source->is_table_read) {
        at->needs_table_read[source->index] = true;
        return;
    }
    gs_case_slice *own = &at->slices[at->case_of_block[block]];
    at->effort += own->reads.count;
    GS_EACH (gs_parameter_read, known, own->reads) {
        if (known->offset == source->index && known->size_bytes == source->parameter_bytes) {
            known->needs_value |= needs_value;
            return;
        }
    }
    *GS_PUSH(at->graph->arena, own->reads) = (gs_parameter_read){source->index, source->parameter_bytes, needs_value};
}

static void need_source(slicer *at, uint32_t block, const gs_step_operand *source, demand of_result)
{
    relevance need = need_of_source(of_result & ~GS_ALL_LITERALS, source->reading);
    if (!need)
        return;
    if (source->parameter_bytes) {
        need_parameters(at, block, source, need & NEEDS_LOW_HALF);
        return;
    }
    demand joined = at->live.sets[source->index] | (of_result & GS_ALL_LITERALS) | need;
    at->has_changed |= !at->graph->reuses_variables && joined != at->live.sets[source->index];
    at->live.sets[source->index] = joined;
}

/* Returns false if the step may run in any launch that finishes clean. */
static bool note_varying(slicer *at, uint32_t block, const gs_graph_step *step)
{
    if (!at->case_of_block || (!at->case_of_block[block] && !step->pointers))
        return false;
    gs_case_slice *own = &at->slices[at->case_of_block[block]];
    own->varies |= !step->pointers;
    own->pointers |= step->pointers;
    return true;
}

static bool is_divergent(slicer *at, uint32_t block)
{
    if (at->control.of_block[block] && !at->divergent_blocks)
        at->divergent_blocks = gs_find_divergent_blocks(at->graph, &at->control);
    return at->control.of_block[block] && at->divergent_blocks[block];
}

/* Returns false if the whole slice varies. */
static bool follow_step(slicer *at, uint32_t block, const gs_graph_step *step, unsigned root_flags)
{
    const gs_step_operand *operands = gs_operands_of_step(at->graph, step);
    /* Most steps write one number, which nothing needs. */
    if (step->write_count == 1 && operands->index >= GS_TRACKED_PREDICATES && !at->live.sets[operands->index] &&
        !(step->flags & root_flags))
        return true;
    demand wanted = take_results(at, step, operands);
    if (step->flags & root_flags)
        wanted = GS_ALL_LITERALS | NEEDS_VALUE;
    if (!wanted)
        return true;
    if (gs_step_varies(step, step->flags & GS_STEP_NEEDS_ALL_LANES && is_divergent(at, block))) {
        if (!note_varying(at, block, step))
            return false;
        /* A load through a null pointer stays out of a repeat only if what leads to it is fixed. */
        if (!step->pointers)
            return true;
    }
    if (step->flags & GS_STEP_CROSSES_LANES)
        wanted |= GS_ALL_LITERALS;
    if (!at->blocks[block].is_needed)
        need_block(at, block);
    if (step->guard) {
        need_source(at, block, &(gs_step_operand){.index = gs_predicate_of(step->guard)}, wanted);
        wanted = gs_literals_given(wanted, step->guard);
        at->live.restricted |= gs_bit_of_literal(step->guard);
    }
    for (size_t i = 0; i < step->read_count; i++)
        need_source(at, block, &operands[step->write_count + i], wanted);
    return true;
}

static bool has_news(const slicer *at, uint32_t block)
{
    for (uint32_t i = 0; i < at->graph->blocks.items[block].edge_count; i++) {
        uint32_t target = gs_graph_edges_of(at->graph, block)[i].target;
        if (target != GS_TO_EXIT && at->blocks[target].changed_at >= at->blocks[block].visited_at)
            return true;
    }
    return at->blocks[block].is_stale;
}

static void join_successors(slicer *at, uint32_t block)
{
    memset(at->live.sets, 0, at->live.count * sizeof(demand));
    for (uint32_t i = 0; i < at->graph->blocks.items[block].edge_count; i++) {
        const gs_graph_edge *edge = &gs_graph_edges_of(at->graph, block)[i];
        if (edge->target != GS_TO_EXIT)
            gs_literal_sets_join(at->live.sets, at->blocks[edge->target].at_start, at->live.count, edge->literal);
        at->effort += at->live.count / sizeof(uint64_t);
    }
    gs_literal_sets_survey(&at->live);
}

static bool is_live_now(const slicer *at, const demand *demands)
{
    return memcmp(demands, at->live.sets, at->live.count * sizeof *demands) == 0;
}

/* Most blocks change no demand, and share those of a successor. */
static void set_start(slicer *at, uint32_t block)
{
    block_state *state = &at->blocks[block];
    for (uint32_t i = 0; i < at->graph->blocks.items[block].edge_count; i++) {
        uint32_t target = gs_graph_edges_of(at->graph, block)[i].target;
        if (target != GS_TO_EXIT && is_live_now(at, at->blocks[target].at_start)) {
            state->at_start = at->blocks[target].at_start;
            state->is_shared = at->blocks[target].is_shared = true;
            return;
        }
    }
    if (state->is_shared)
        state->at_start = GS_NEW(at->graph->arena, demand, at->live.count);
    state->is_shared = false;
    memcpy(state->at_start, at->live.sets, at->live.count * sizeof(demand));
}

static void keep_start(slicer *at, uint32_t block)
{
    block_state *state = &at->blocks[block];
    if (is_live_now(at, state->at_start))
        return;
    set_start(at, block);
    state->changed_at = at->clock;
    at->has_changed = true;
}

static bool follow_block(slicer *at, uint32_t block)
{
    const gs_dependence_graph *graph = at->graph;
    const gs_graph_block *steps = &graph->blocks.items[block];
    block_state *state = &at->blocks[block];
    if (graph->reuses_variables && !has_news(at, block))
        return true;
    state->visited_at = ++at->clock;
    state->is_stale = false;
    if (graph->reuses_variables)
        join_successors(at, block);
    unsigned root_flags = at->root_flags | (state->branch_is_needed ? GS_STEP_BRANCHES : 0);
    for (uint32_t i = steps->step_count; i-- > 0;)
        if (!follow_step(at, block, &graph->steps.items[steps->first_step + i], root_flags))
            return false;
    at->effort += steps->step_count + 1;
    if (graph->reuses_variables)
        keep_start(at, block);
    return true;
}

static gs_slice_result slice(slicer *at)
{
    const gs_dependence_graph *graph = at->graph;
    uint32_t count = (uint32_t)graph->blocks.count;
    at->blocks = GS_NEW(graph->arena, block_state, count);
    at->to_mark = GS_NEW(graph->arena, uint32_t, count);
    at->live = (gs_literal_sets){GS_NEW(graph->arena, demand, graph->variable_count), .count = graph->variable_count};
    demand *none = GS_NEW(graph->arena, demand, graph->variable_count);
    for (uint32_t block = 0; block < count; block++)
        at->blocks[block] = (block_state){none, .is_stale = true, .is_shared = true};
    at->control = gs_find_control(graph);
    if (!at->control.of_block)
        return GS_SLICE_IS_TOO_LARGE;
    if (!at->root_flags && !at->control.can_end)
        return GS_SLICE_VARIES;
    need_block(at, 0);
    for (at->has_changed = true; at->has_changed && at->effort < MAX_EFFORT;) {
        at->has_changed = false;
        for (uint32_t block = count; block-- > 0;)
            if (!follow_block(at, block))
                return GS_SLICE_VARIES;
    }
    return at->effort < MAX_EFFORT ? GS_SLICE_IS_FIXED : GS_SLICE_IS_TOO_LARGE;
}

gs_slice_result gs_slice_accesses(const gs_dependence_graph *graph, const uint32_t *case_of_block,
                                  gs_case_slice *slices,
                                  bool *needs_table_read) // NOLINT(readability-non-const-parameter)
{
    return slice(&(slicer){graph, case_of_block, slices, needs_table_read, .root_flags = GS_STEP_IS_CHECKED});
}

gs_slice_result gs_slice_trips(const gs_dependence_graph *loop)
{
    return slice(&(slicer){.graph = loop});
}
