/* The mark that a thread leaves before it kills its context (abi.h). The thread never comes back, so it may overwrite
 * any register but a call's target, arguments (R4 to R13), stack pointer and return address (R20 and R21). */
#include <stddef.h>

#include "instrument/sass/emit/patcher.h"

enum { LINE_ARGUMENT = 8, PAIR = 14, OTHER_PAIR = 2, QUAD = 16, QUAD_BYTES = 16 };

static void pack(gs_sass_builder *code, unsigned d, unsigned high, unsigned low, unsigned low_bits)
{
    gs_sass_multiply_add(code, d, high, gs_sass_immediate(1 << low_bits), low);
}

static void fill_place(gs_sass_builder *code, uint32_t abort, unsigned line)
{
    for (unsigned axis = 0; axis < 3; axis++)
        gs_sass_read_special(code, QUAD + axis, GS_SASS_THREAD_X + axis);
    pack(code, QUAD + 2, QUAD + 2, QUAD + 1, GS_MARK_THREAD_BITS);
    pack(code, QUAD + 2, QUAD + 2, QUAD, GS_MARK_THREAD_BITS);
    gs_sass_read_special(code, QUAD, GS_SASS_BLOCK_X);
    gs_sass_read_special(code, QUAD + 1, GS_SASS_BLOCK_X + 1);
    gs_sass_read_special(code, QUAD + 3, GS_SASS_BLOCK_X + 2);
    pack(code, QUAD + 1, QUAD + 3, QUAD + 1, GS_MARK_FIELD_BITS);
    gs_sass_move(code, QUAD + 3, gs_sass_immediate((int32_t)abort));
    pack(code, QUAD + 3, line, QUAD + 3, GS_MARK_FIELD_BITS);
}

static void write_mark(gs_patcher *patcher, uint32_t abort, unsigned line)
{
    gs_sass_builder *code = patcher->code;
    int32_t mark = gs_mark_offset(abort);
    gs_sass_move(code, PAIR, gs_as_pair(gs_block_word(patcher, offsetof(gs_launch_header, abort_marks))));
    fill_place(code, abort, line);
    gs_sass_store_global(code, PAIR, mark + (int32_t)offsetof(gs_abort_mark, place), QUAD, QUAD_BYTES,
                         GS_SASS_VOLATILE);
    gs_sass_fence(code, true);
    gs_sass_move(code, QUAD, gs_block_word(patcher, offsetof(gs_launch_header, twin_id)));
    gs_sass_move(code, QUAD + 1, gs_block_word(patcher, offsetof(gs_launch_header, launch_tag)));
    gs_sass_move(code, QUAD + 2, gs_block_word(patcher, offsetof(gs_launch_header, node_tag)));
    gs_sass_store_global(code, PAIR, mark + (int32_t)offsetof(gs_abort_mark, launch), QUAD, QUAD_BYTES,
                         GS_SASS_VOLATILE);
    gs_sass_fence(code, true);
}

/* A guarded abort splits the warp here, but only when its kernel is about to die. */
void gs_emit_mark_of_abort(gs_patcher *patcher, size_t index)
{
    gs_sass_builder *code = patcher->code;
    const gs_sass_instruction *instruction = &patcher->state->flow.instructions[index];
    bool is_call = instruction->operation == GS_SASS_CALL;
    gs_sass_label spared = gs_sass_new_label(code);
    if (!gs_is_always(instruction->guard)) {
        gs_sass_only_if(code, gs_sass_not(instruction->guard));
        gs_sass_branch(code, spared);
    }
    gs_sass_wait(code, GS_SASS_ALL_SCOREBOARDS);
    unsigned target = is_call && gs_registers_in(instruction->sources) ? instruction->sources->reg : GS_SASS_RZ;
    bool is_in_the_way = target >= PAIR && target < QUAD + 4;
    if (is_in_the_way)
        gs_sass_move(code, OTHER_PAIR, gs_as_pair(gs_sass_register(target)));
    write_mark(patcher, patcher->state->steps[index].abort, is_call ? LINE_ARGUMENT : GS_SASS_RZ);
    if (is_in_the_way)
        gs_sass_move(code, target, gs_as_pair(gs_sass_register(OTHER_PAIR)));
    gs_sass_place(code, spared);
}
