/* Dominators are found as in Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
 * Nothing here recurses, because a program's thread may have a small stack. */
#include "ptx/flow.h"

static bool ends_block(const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    return operation == GS_PTX_BRANCH || operation == GS_PTX_INDEXED_BRANCH || operation == GS_PTX_RETURN ||
           operation == GS_PTX_EXIT || operation == GS_PTX_TRAP;
}

static void split_into_blocks(gs_arena *arena, gs_ptx_flow *flow)
{
    size_t count = flow->function->statements.count;
    const gs_ptx_statement *statements = flow->function->statements.items;
    bool *starts_block = GS_NEW(arena, bool, count + 1);
    for (size_t i = 0; i < count; i++) {
        starts_block[i + 1] |= ends_block(&statements[i]);
        if (statements[i].kind == GS_PTX_TARGETS || gs_ptx_operation_of(&statements[i]) == GS_PTX_BRANCH)
            for (size_t k = 0; k < statements[i].operand_count; k++)
                if (statements[i].operands[k].kind == GS_PTX_LABEL)
                    starts_block[statements[i].operands[k].label->statement] = true;
    }
    /* The entry block is empty if the first statement is a branch target, so that it has no predecessor. */
    gs_ptx_block *block = *GS_PUSH(arena, flow->blocks) = GS_NEW(arena, gs_ptx_block, 1);
    flow->block_of = GS_NEW(arena, gs_ptx_block *, count);
    for (size_t i = 0; i < count; i++) {
        if (starts_block[i]) {
            block = GS_NEW(arena, gs_ptx_block, 1);
            *block = (gs_ptx_block){.index = flow->blocks.count, .first = i};
            *GS_PUSH(arena, flow->blocks) = block;
        }
        block->end = i + 1;
        flow->block_of[i] = block;
    }
}

static void add_edge(gs_arena *arena, gs_ptx_block *from, gs_ptx_block *to)
{
    *GS_PUSH(arena, from->successors) = to;
    *GS_PUSH(arena, to->predecessors) = from;
}

static void add_edges_to_labels(gs_arena *arena, gs_ptx_flow *flow, gs_ptx_block *from, const gs_ptx_statement *list)
{
    for (size_t k = 0; k < list->operand_count; k++)
        if (list->operands[k].kind == GS_PTX_LABEL)
            add_edge(arena, from, flow->block_of[list->operands[k].label->statement]);
}

const gs_ptx_statement *gs_ptx_last_instruction(const gs_ptx_flow *flow, const gs_ptx_block *block)
{
    for (size_t i = block->end; i > block->first; i--)
        if (flow->function->statements.items[i - 1].kind == GS_PTX_INSTRUCTION)
            return &flow->function->statements.items[i - 1];
    return NULL;
}

static void connect(gs_arena *arena, gs_ptx_flow *flow, gs_ptx_block *block)
{
    const gs_ptx_statement *last = gs_ptx_last_instruction(flow, block);
    if ((!last || !ends_block(last) || last->guard) && block->index + 1 < flow->blocks.count)
        add_edge(arena, block, flow->blocks.items[block->index + 1]);
    if (last && last->facts->operation == GS_PTX_BRANCH)
        add_edges_to_labels(arena, flow, block, last);
    if (last && last->facts->operation == GS_PTX_INDEXED_BRANCH) {
        size_t table = last->operands[1].label->statement + 1;
        const gs_ptx_statement *statements = flow->function->statements.items;
        if (table < flow->function->statements.count && statements[table].kind == GS_PTX_TARGETS)
            add_edges_to_labels(arena, flow, block, &statements[table]);
    }
}

static void order_blocks(gs_arena *arena, gs_ptx_flow *flow)
{
    size_t *next_successor = GS_NEW(arena, size_t, flow->blocks.count);
    gs_ptx_blocks path = {0};
    gs_ptx_blocks finished = {0};
    (*GS_PUSH(arena, path) = flow->blocks.items[0])->is_reachable = true;
    while (path.count) {
        gs_ptx_block *block = path.items[path.count - 1];
        if (next_successor[block->index] == block->successors.count) {
            *GS_PUSH(arena, finished) = path.items[--path.count];
            continue;
        }
        gs_ptx_block *successor = block->successors.items[next_successor[block->index]++];
        if (!successor->is_reachable)
            (*GS_PUSH(arena, path) = successor)->is_reachable = true;
    }
    for (size_t i = 0; i < finished.count; i++)
        (*GS_PUSH(arena, flow->order) = finished.items[finished.count - 1 - i])->order = i;
}

static gs_ptx_block *common_dominator(gs_ptx_block *a, gs_ptx_block *b)
{
    while (a && b && a != b) {
        if (a->order > b->order)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

static void find_dominators(gs_ptx_flow *flow)
{
    gs_ptx_block **order = flow->order.items;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 1; i < flow->order.count; i++) {
            gs_ptx_block *found = NULL;
            GS_EACH (gs_ptx_block *, predecessor, order[i]->predecessors)
                if ((*predecessor)->dominator || *predecessor == order[0])
                    found = found ? common_dominator(found, *predecessor) : *predecessor;
            changed |= found != order[i]->dominator;
            order[i]->dominator = found;
        }
    }
}

static void number_dominator_tree(gs_arena *arena, gs_ptx_flow *flow)
{
    gs_ptx_block **order = flow->order.items;
    for (size_t i = flow->order.count; i-- > 0;) {
        order[i]->tree_size++;
        if (order[i]->dominator)
            order[i]->dominator->tree_size += order[i]->tree_size;
    }
    size_t *numbered_below = GS_NEW(arena, size_t, flow->blocks.count);
    GS_EACH (gs_ptx_block *, block, flow->order) {
        const gs_ptx_block *parent = (*block)->dominator;
        if (!parent)
            continue;
        (*block)->tree_first = parent->tree_first + 1 + numbered_below[parent->index];
        numbered_below[parent->index] += (*block)->tree_size;
    }
}

static bool block_dominates(const gs_ptx_block *a, const gs_ptx_block *b)
{
    return b->is_reachable && b->tree_first - a->tree_first < a->tree_size;
}

static void find_loop(gs_arena *arena, gs_ptx_block *header, const gs_ptx_block **last_loop_of)
{
    bool has_back_edge = false;
    GS_EACH (gs_ptx_block *, predecessor, header->predecessors)
        has_back_edge |= block_dominates(header, *predecessor);
    if (!has_back_edge)
        return;
    last_loop_of[header->index] = *GS_PUSH(arena, header->loop) = header;
    for (size_t i = 0; i < header->loop.count; i++) {
        gs_ptx_block *member = header->loop.items[i];
        member->loop_depth++;
        GS_EACH (gs_ptx_block *, predecessor, member->predecessors)
            if (block_dominates(header, *predecessor) && last_loop_of[(*predecessor)->index] != header) {
                last_loop_of[(*predecessor)->index] = header;
                *GS_PUSH(arena, header->loop) = *predecessor;
            }
    }
}

typedef struct {
    gs_arena *arena;
    gs_ptx_usage *usage;
    size_t statement;
} usage_walk;

static void note_write(const gs_ptx_operand *leaf, void *context)
{
    usage_walk *walk = context;
    if (leaf->kind == GS_PTX_REGISTER)
        *GS_PUSH(walk->arena, walk->usage[leaf->reg->index].writers) = walk->statement;
}

static void note_read(const gs_ptx_operand *leaf, void *context)
{
    usage_walk *walk = context;
    if (leaf->kind == GS_PTX_REGISTER)
        walk->usage[leaf->reg->index].read_count++;
}

static void find_usage(gs_arena *arena, gs_ptx_flow *flow)
{
    flow->usage = GS_NEW(arena, gs_ptx_usage, flow->function->registers.count);
    for (size_t i = 0; i < flow->function->statements.count; i++) {
        const gs_ptx_statement *statement = &flow->function->statements.items[i];
        const gs_ptx_operand *destination = gs_ptx_destination(statement);
        usage_walk walk = {arena, flow->usage, i};
        if (destination)
            gs_ptx_each_leaf(destination, note_write, &walk);
        /* An instruction that is not fully understood may read its destination too, as wgmma does. */
        gs_ptx_operation operation = gs_ptx_operation_of(statement);
        bool only_writes = destination && operation != GS_PTX_OTHER && operation != GS_PTX_SPECIAL_ACCESS;
        for (size_t k = only_writes ? 1 : 0; k < statement->operand_count; k++)
            gs_ptx_each_leaf(&statement->operands[k], note_read, &walk);
        if (statement->guard)
            flow->usage[statement->guard->index].read_count++;
    }
}

gs_ptx_flow gs_ptx_flow_of(gs_arena *arena, const gs_ptx_function *function)
{
    gs_ptx_flow flow = {.function = function};
    split_into_blocks(arena, &flow);
    GS_EACH (gs_ptx_block *, block, flow.blocks)
        connect(arena, &flow, *block);
    order_blocks(arena, &flow);
    find_dominators(&flow);
    number_dominator_tree(arena, &flow);
    const gs_ptx_block **last_loop_of = GS_NEW(arena, const gs_ptx_block *, flow.blocks.count);
    GS_EACH (gs_ptx_block *, block, flow.order)
        find_loop(arena, *block, last_loop_of);
    find_usage(arena, &flow);
    return flow;
}

bool gs_ptx_dominates(const gs_ptx_flow *flow, size_t a, size_t b)
{
    return flow->block_of[a] == flow->block_of[b] ? a < b : block_dominates(flow->block_of[a], flow->block_of[b]);
}

const gs_ptx_statement *gs_ptx_sole_writer(const gs_ptx_flow *flow, const gs_ptx_register *reg, size_t use)
{
    const gs_ptx_usage *usage = &flow->usage[reg->index];
    if (usage->writers.count != 1 || !gs_ptx_dominates(flow, usage->writers.items[0], use))
        return NULL;
    const gs_ptx_statement *writer = &flow->function->statements.items[usage->writers.items[0]];
    return writer->guard ? NULL : writer;
}
