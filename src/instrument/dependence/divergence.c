#include "instrument/dependence/divergence.h"

enum { MAX_ROUNDS = 32 };

typedef struct {
    const gs_dependence_graph *graph;
    bool *differs;      /* between lanes, by variable */
    bool *is_divergent; /* by block, as is the next */
    bool *parts_lanes;  /* its branch may */
    bool has_changed;
} analysis;

static void set(analysis *at, bool *flag)
{
    at->has_changed |= !*flag;
    *flag = true;
}

static void follow_step(analysis *at, uint32_t block, const gs_graph_step *step)
{
    const gs_step_operand *operands = gs_operands_of_step(at->graph, step);
    bool differs = at->is_divergent[block] || step->flags & (GS_STEP_VARIES | GS_STEP_DIFFERS_BY_LANE);
    size_t end = step->flags & GS_STEP_BROADCASTS ? 0 : (size_t)step->write_count + step->read_count;
    for (size_t i = step->write_count; !differs && i < end; i++)
        differs = !operands[i].parameter_bytes && at->differs[operands[i].index];
    for (size_t i = 0; differs && i < step->write_count; i++)
        set(at, &at->differs[operands[i].index]);
    if (differs && step->flags & GS_STEP_BRANCHES)
        set(at, &at->parts_lanes[block]);
}

static void follow_block(analysis *at, uint32_t block, const gs_controller *controllers)
{
    for (const gs_controller *each = controllers; each; each = each->next)
        if (at->parts_lanes[each->block] || at->is_divergent[each->block])
            set(at, &at->is_divergent[block]);
    const gs_graph_block *steps = &at->graph->blocks.items[block];
    for (uint32_t i = 0; i < steps->step_count; i++)
        follow_step(at, block, &at->graph->steps.items[steps->first_step + i]);
}

const bool *gs_find_divergent_blocks(const gs_dependence_graph *graph, const gs_control *control)
{
    size_t count = graph->blocks.count;
    analysis at = {graph, GS_NEW(graph->arena, bool, graph->variable_count), GS_NEW(graph->arena, bool, count),
                   GS_NEW(graph->arena, bool, count), true};
    for (int round = 0; at.has_changed && round < MAX_ROUNDS; round++) {
        at.has_changed = false;
        for (uint32_t block = 0; block < count; block++)
            follow_block(&at, block, control->of_block[block]);
    }
    for (size_t block = 0; at.has_changed && block < count; block++)
        at.is_divergent[block] = control->of_block[block];
    return at.is_divergent;
}
