/* A piece of code's beginning and end, its labels, and the instructions that change the flow. */
#include "sass/builder/state.h"

enum { BRA = 0x947, BSSY = 0x945, CALL = 0x944, EXIT = 0x94d, RET = 0x950 };
enum { LINK_BIT = 24, IS_UNIFORM_BIT = 32, NEEDS_ANY_BIT = 84, KEEPS_CALL_DEPTH_BIT = 86, CONDITION_BIT = 87 };

gs_sass_builder *gs_sass_begin(gs_arena *arena, gs_sass_family family, uint32_t start, unsigned scoreboard)
{
    gs_sass_builder *builder = GS_NEW(arena, gs_sass_builder, 1);
    builder->arena = arena;
    builder->family = family;
    builder->start = start;
    builder->scoreboard = scoreboard;
    gs_sass_start_schedule(builder);
    return builder;
}

void gs_sass_reserve(gs_sass_builder *builder, size_t count)
{
    GS_RESERVE(builder->arena, builder->code, count);
}

uint32_t gs_sass_here(const gs_sass_builder *builder)
{
    return builder->start + (uint32_t)builder->code.count * GS_SASS_WORD_BYTES;
}

/* A target is counted in words of four bytes, from the next instruction. */
static void set_target(gs_sass_family family, gs_sass_word *word, uint32_t offset, uint32_t target)
{
    int64_t distance = ((int64_t)target - offset - GS_SASS_WORD_BYTES) / 4;
    if (gs_sass_field(*word, 0, 12) == BSSY) {
        gs_sass_set_field(word, 34, 30, (uint64_t)distance);
        return;
    }
    if (family >= GS_SASS_SM90) {
        gs_sass_set_field(word, 16, 8, (uint64_t)distance);
        distance >>= 8;
    }
    gs_sass_set_field(word, 34, 48, (uint64_t)distance);
}

gs_sass_word *gs_sass_finish(gs_sass_builder *builder, size_t *count)
{
    gs_sass_drain(builder, 0, true);
    if (builder->waits)
        gs_sass_idle(builder, 1);
    GS_EACH (const gs_sass_jump, jump, builder->jumps)
        set_target(builder->family, &builder->code.items[jump->index],
                   builder->start + (uint32_t)jump->index * GS_SASS_WORD_BYTES,
                   builder->labels.items[jump->label - 1].offset);
    *count = builder->code.count;
    return builder->code.items;
}

gs_sass_label gs_sass_new_label(gs_sass_builder *builder)
{
    *GS_PUSH(builder->arena, builder->labels) = (gs_sass_label_place){0};
    return (gs_sass_label)builder->labels.count;
}

gs_sass_label gs_sass_label_at(gs_sass_builder *builder, uint32_t offset)
{
    *GS_PUSH(builder->arena, builder->labels) = (gs_sass_label_place){.offset = offset};
    return (gs_sass_label)builder->labels.count;
}

void gs_sass_place(gs_sass_builder *builder, gs_sass_label label)
{
    gs_sass_label_place *place = &builder->labels.items[label - 1];
    gs_sass_drain(builder, 0, false);
    place->offset = gs_sass_here(builder);
    place->is_placed = true;
    if (place->unfinished_cycles)
        gs_sass_idle(builder, place->unfinished_cycles);
}

static gs_sass_word flow_word(unsigned opcode)
{
    gs_sass_word word = {opcode, 0};
    gs_sass_set_field(&word, GS_SASS_GUARD_BIT, 4, 7);
    gs_sass_set_field(&word, CONDITION_BIT, 4, 7);
    gs_sass_set_field(&word, KEEPS_CALL_DEPTH_BIT, 1, opcode == CALL || opcode == RET);
    return word;
}

static void jump(gs_sass_builder *builder, const gs_sass_draft *draft, gs_sass_label label, bool finishes_copies)
{
    gs_sass_drain(builder, GS_SASS_BRANCH_STALL, finishes_copies);
    gs_sass_issue(builder, draft);
    *GS_PUSH(builder->arena, builder->jumps) = (gs_sass_jump){builder->code.count - 1, label};
}

/* The kernel's own code leaves enough time after what was copied from it. A forward branch is usually not taken, so
 * the time passes at its target. */
static void branch(gs_sass_builder *builder, const gs_sass_draft *draft, gs_sass_label label)
{
    gs_sass_label_place *place = &builder->labels.items[label - 1];
    jump(builder, draft, label, place->is_placed);
    if (builder->copies_done_at > builder->cycle + place->unfinished_cycles)
        place->unfinished_cycles = builder->copies_done_at - builder->cycle;
    if (gs_sass_field(builder->code.items[builder->code.count - 1], GS_SASS_GUARD_BIT, 4) == 7)
        gs_sass_forget_copies(builder);
}

void gs_sass_branch(gs_sass_builder *builder, gs_sass_label label)
{
    branch(builder, &(gs_sass_draft){flow_word(BRA), .pipe = GS_SASS_BRANCH_PIPE}, label);
}

/* From sm_90 on, a branch can take the vote itself. */
void gs_sass_branch_if_any(gs_sass_builder *builder, unsigned p, gs_sass_operand other, gs_sass_label label)
{
    gs_sass_operand predicate = gs_sass_register(p);
    gs_sass_draft draft = {flow_word(BRA), .pipe = GS_SASS_BRANCH_PIPE};
    if (builder->family >= GS_SASS_SM90) {
        gs_sass_set_field(&draft.word, IS_UNIFORM_BIT, 1, 1);
        gs_sass_set_field(&draft.word, NEEDS_ANY_BIT, 1, 1);
        gs_sass_set_field(&draft.word, CONDITION_BIT, 4, gs_sass_predicate_bits(other));
        draft.sources[0] = (gs_sass_span){other.reg, 1};
    } else {
        if (other.reg != GS_SASS_PT || other.is_negated)
            gs_sass_predicate_logic(builder, p, predicate, other, other, GS_SASS_A & GS_SASS_B);
        gs_sass_vote_any(builder, p, predicate);
    }
    gs_sass_only_if(builder, predicate);
    branch(builder, &draft, label);
}

bool gs_sass_can_move(const gs_sass_instruction *instruction)
{
    enum { BAR = 0x11d, BSYNC = 0x141, BREAK = 0x142, YIELD = 0x146, WARPSYNC = 0x148, NANOSLEEP = 0x15d };
    enum { OPERATION = 0x1ff };
    switch (instruction->word.low & OPERATION) {
    case BRA &OPERATION:
    case BSSY &OPERATION:
    case EXIT &OPERATION:
    case BAR:
    case BSYNC:
    case BREAK:
    case YIELD:
    case NANOSLEEP:
        return true;
    case WARPSYNC:
        return !(instruction->flags & GS_SASS_HAS_TARGET);
    default:
        return !(instruction->flags & GS_SASS_IS_PINNED);
    }
}

/* Inserted code may stand at a branch's target, and counts on as much time as a detour gives. */
void gs_sass_retarget(gs_sass_builder *builder, const gs_sass_instruction *copied, gs_sass_label label)
{
    *GS_PUSH(builder->arena, builder->jumps) = (gs_sass_jump){builder->code.count - 1, label};
    if (copied->operation != GS_SASS_BRANCH)
        return;
    gs_sass_stall_at_least(builder, GS_SASS_BRANCH_STALL);
    if (!(copied->flags & GS_SASS_IS_CONDITIONAL))
        gs_sass_forget_copies(builder);
}

void gs_sass_exit(gs_sass_builder *builder)
{
    gs_sass_drain(builder, GS_SASS_BRANCH_STALL, true);
    gs_sass_issue(builder, &(gs_sass_draft){flow_word(EXIT), .pipe = GS_SASS_BRANCH_PIPE});
}

/* A return address is an offset in the kernel's code. */
void gs_sass_call(gs_sass_builder *builder, gs_sass_label label, unsigned link)
{
    gs_sass_operand guard = builder->guard;
    gs_sass_move(builder, link + 1, gs_sass_register(GS_SASS_RZ));
    gs_sass_only_if(builder, guard);
    gs_sass_move(builder, link, gs_sass_immediate(0));
    size_t move = builder->code.count - 1;
    gs_sass_only_if(builder, guard);
    jump(builder, &(gs_sass_draft){flow_word(CALL), .pipe = GS_SASS_BRANCH_PIPE}, label, true);
    gs_sass_set_field(&builder->code.items[move], 32, 32, gs_sass_here(builder));
}

void gs_sass_return(gs_sass_builder *builder, unsigned link)
{
    gs_sass_draft draft = {flow_word(RET), GS_SASS_BRANCH_PIPE, .sources = {{(uint16_t)link, 2}}};
    gs_sass_set_field(&draft.word, LINK_BIT, 8, link);
    jump(builder, &draft, gs_sass_label_at(builder, 0), true);
}

gs_sass_word gs_sass_detour(gs_sass_family family, gs_sass_word replaced, uint32_t offset, uint32_t target)
{
    gs_sass_word word = flow_word(BRA);
    gs_sass_set_control(&word, GS_SASS_BRANCH_STALL,
                        (unsigned)gs_sass_field(replaced, GS_SASS_WAIT_BIT, GS_SASS_SCOREBOARDS));
    set_target(family, &word, offset, target);
    return word;
}
