/* handler_calls.h: how patched code calls the handlers (routines.h). The warp saves its registers below the stack
 * pointer. The code at each call is short, and leaves the rest to code that all calls share. Only the files that make
 * or take such calls include this. */
#ifndef GS_INSTRUMENT_SASS_EMIT_HANDLER_CALLS_H
#define GS_INSTRUMENT_SASS_EMIT_HANDLER_CALLS_H
#include "instrument/sass/emit/patcher.h"
#include "instrument/sass/routines.h"

/* What the code at an access passes. */
enum {
    LINK = 2,
    ADDRESS = GS_ROUTINE_ADDRESS,
    LENGTH = 6, /* 0 for a thread that takes no part */
    FLAGS = 7,
    ORIGIN = 8, /* or the offset of a slot in the frame */
    PLACE = 9,  /* the code offset, plus how far the address may have been rounded down */
    FIRST_UNSAVED = 10,
};

/* What the shared code works with. */
enum { FRAME = 0, WORK = 12, OTHER_WORK = 14, BOUNDS = 16, COUNTED_AT = 20 };
enum { P0 = GS_SASS_P0, P1, ALL_PREDICATES = 0x7f };

/* Offsets from R1. Register n is saved at SAVED + 4 * n, and the predicates in place of R1. */
enum {
    SAVED = -4 * GS_ROUTINE_REGISTERS,
    KEPT_COUNTED = SAVED - 8,
    KEPT_LINK = SAVED - 16,
    KEPT_INNER_LINK = SAVED - 24,
    KEPT_PLACE = SAVED - 32,
};
/* Whether the last access goes ahead, and then the same for the one before. */
enum { VERDICTS = -GS_ROUTINE_SKIPPED_BYTES };
/* These last from one call to the next. */
enum { DEFUSALS = VERDICTS - GS_ROUTINE_STACK_BYTES - 8, COUNTED = DEFUSALS - 8 };

/* The upper half that the handler gets for shared addresses, so that it takes none for global memory. */
enum { SHARED_UPPER_HALF = 1 << 30 };

/* Bits of PLACE. */
enum { IS_NEVER_DEFUSED = 1 << 29, MAY_BE_SHARED = 1 << 30 };
enum { SLOW_CYCLES = 64, ROUNDING_MASK = GS_SASS_WORD_BYTES - 1, AND = GS_SASS_A & GS_SASS_B };

static inline void gs_keep(gs_sass_builder *code, int32_t offset, unsigned pair)
{
    gs_sass_store_local(code, GS_SASS_STACK_POINTER, offset, pair, 8);
}

static inline void gs_recall(gs_sass_builder *code, int32_t offset, unsigned pair)
{
    gs_sass_load_local(code, pair, GS_SASS_STACK_POINTER, offset, 8);
}

static inline void gs_mask(gs_sass_builder *code, unsigned d, unsigned a, int32_t bits)
{
    gs_sass_logic(code, d, a, gs_sass_immediate(bits), GS_SASS_RZ, AND);
}

static inline void gs_shift_down(gs_sass_builder *code, unsigned d, unsigned a, int32_t bits)
{
    gs_sass_shift_right(code, d, a, GS_SASS_RZ, gs_sass_immediate(bits), false);
}

static inline void gs_copy_register(gs_sass_builder *code, unsigned d, unsigned source)
{
    gs_sass_move(code, d, gs_sass_register(source));
}

/* Waits until none of the program's instructions is in flight. */
void gs_let_program_settle(gs_patcher *patcher);
/* The arguments are set between these two. The label is made at the first call. */
void gs_begin_handler_call(gs_patcher *patcher);
void gs_end_handler_call(gs_patcher *patcher, gs_sass_label *label);
/* The shared code between these two may change what a routine may. */
void gs_enter_handler(gs_sass_builder *code, gs_sass_label label);
void gs_leave_handler(gs_sass_builder *code);

gs_routine_options gs_handler_options(const gs_patcher *patcher);
#endif
