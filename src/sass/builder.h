/* builder.h: writes machine code, and gives it safe stalls and waits.
 *
 * The builder knows which registers its own instructions have yet to write or read, and holds back whatever depends on
 * them. At a label, a change of flow and a copied instruction, all of them have finished. It knows nothing of the
 * program's instructions that are in flight: the caller waits for those with gs_sass_wait.
 *
 * Registers are numbered as in operand.h. A pair starts at an even register. An operand `b` may be a register, a
 * uniform register, an immediate, or a constant if gs_sass_takes_constants. `a` and `c` are ordinary registers. A
 * predicate operand may be negated. The arena must have on_exhausted set. */
#ifndef GS_SASS_BUILDER_H
#define GS_SASS_BUILDER_H
#include "base/arena.h"
#include "sass/decode.h"

typedef struct gs_sass_builder gs_sass_builder;
typedef uint32_t gs_sass_label; /* never 0 */

/* The code will lie `start` bytes into the kernel's. Its loads and stores borrow that scoreboard. */
gs_sass_builder *gs_sass_begin(gs_arena *arena, gs_sass_family family, uint32_t start, unsigned scoreboard);
/* Before the first instruction: sets room aside for that many. */
void gs_sass_reserve(gs_sass_builder *builder, size_t count);
/* Resolves the labels, and returns the code, which is in the arena. */
gs_sass_word *gs_sass_finish(gs_sass_builder *builder, size_t *count);
/* The offset of the next instruction. */
uint32_t gs_sass_here(const gs_sass_builder *builder);
bool gs_sass_takes_constants(gs_sass_family family);

gs_sass_label gs_sass_new_label(gs_sass_builder *builder);
/* For a place in the kernel's own code. */
gs_sass_label gs_sass_label_at(gs_sass_builder *builder, uint32_t offset);
void gs_sass_place(gs_sass_builder *builder, gs_sass_label label);

/* Guards the next operation only, with an ordinary predicate. */
void gs_sass_only_if(gs_sass_builder *builder, gs_sass_operand predicate);
/* The next instruction waits for these scoreboards too. */
void gs_sass_wait(gs_sass_builder *builder, unsigned scoreboards);
/* Lets that many cycles pass. */
void gs_sass_idle(gs_sass_builder *builder, unsigned cycles);

/* Appends one of the program's instructions, with its own guard, stall and scoreboards, unless gs_sass_only_if has
 * given it another guard. Returns its offset. Copies that follow each other keep their timing. Whatever else
 * uses a result of fixed latency lets it arrive first, but nothing waits for the copy's scoreboards. */
uint32_t gs_sass_copy(gs_sass_builder *builder, const gs_sass_instruction *instruction);
/* Whether a copy of it works elsewhere, as long as all threads run that copy. */
bool gs_sass_can_move(const gs_sass_instruction *instruction);
/* Gives the last copy, which can move and has a target, another one. */
void gs_sass_retarget(gs_sass_builder *builder, const gs_sass_instruction *copied, gs_sass_label label);
/* A branch that replaces the program's instruction at `offset`, and takes over its waits. By the time it arrives, the
 * replaced instruction's sources can be read. */
gs_sass_word gs_sass_detour(gs_sass_family family, gs_sass_word replaced, uint32_t offset, uint32_t target);

void gs_sass_branch(gs_sass_builder *builder, gs_sass_label label);
/* All active threads branch, if `p` and `other` are both true in any of them. `p` may change. */
void gs_sass_branch_if_any(gs_sass_builder *builder, unsigned p, gs_sass_operand other, gs_sass_label label);
void gs_sass_exit(gs_sass_builder *builder);
/* Puts the return address in the pair `link`. */
void gs_sass_call(gs_sass_builder *builder, gs_sass_label label, unsigned link);
void gs_sass_return(gs_sass_builder *builder, unsigned link);

/* This alone takes a constant in every family, also with a count of 2, or with an index in an ordinary register. */
void gs_sass_move(gs_sass_builder *builder, unsigned d, gs_sass_operand b);
/* d = a + b. The carry goes to a predicate, which may be PT. A negated `b` is subtracted. */
void gs_sass_add(gs_sass_builder *builder, unsigned d, unsigned carry, unsigned a, gs_sass_operand b);
/* The upper half of such a sum or difference. */
void gs_sass_add_upper(gs_sass_builder *builder, unsigned d, unsigned carry, unsigned a, gs_sass_operand b);
/* d = b + a, rotated right by that many bits. */
void gs_sass_rotate_add(gs_sass_builder *builder, unsigned d, unsigned a, unsigned bits, gs_sass_operand b);
/* d = a * b + c */
void gs_sass_multiply_add(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b, unsigned c);
/* The same, where d and c are pairs. */
void gs_sass_multiply_wide(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b, unsigned c,
                           bool is_signed);

/* Truth tables are made of these: GS_SASS_A & ~GS_SASS_B. */
enum { GS_SASS_A = 0xf0, GS_SASS_B = 0xcc, GS_SASS_C = 0xaa };
void gs_sass_logic(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b, unsigned c, int table);
/* The predicate p = (a & b) != 0 || other */
void gs_sass_test_bits(gs_sass_builder *builder, unsigned p, unsigned a, gs_sass_operand b, gs_sass_operand other);
/* The lower or upper half of high:low >> b, with zeroes shifted in. A shift of 64 or more gives zero. */
void gs_sass_shift_right(gs_sass_builder *builder, unsigned d, unsigned low, unsigned high, gs_sass_operand b,
                         bool gives_upper);
/* d = a >> b, with copies of the sign shifted in. */
void gs_sass_shift_right_signed(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b);
/* d = a << b. A shift of 32 or more gives zero. */
void gs_sass_shift_left(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b);
/* The number of the highest bit that is set, or -1. */
void gs_sass_find_highest_bit(gs_sass_builder *builder, unsigned d, gs_sass_operand b);
/* d = p ? a : b */
void gs_sass_select(gs_sass_builder *builder, unsigned d, unsigned a, gs_sass_operand b, gs_sass_operand p);

typedef enum { GS_SASS_LT = 1, GS_SASS_EQ, GS_SASS_LE, GS_SASS_GT, GS_SASS_NE, GS_SASS_GE } gs_sass_relation;

/* The result is combined with `other`, or left as it is if that is absent. */
typedef struct {
    gs_sass_relation relation;
    bool is_signed;
    bool is_or; /* else and */
    gs_sass_operand other;
} gs_sass_test;

void gs_sass_compare(gs_sass_builder *builder, unsigned p, unsigned a, gs_sass_operand b, gs_sass_test test);
/* The upper half of a 64-bit comparison. `lower` has the result of the lower half, which is unsigned. */
void gs_sass_compare_upper(gs_sass_builder *builder, unsigned p, unsigned a, gs_sass_operand b, gs_sass_test test,
                           unsigned lower);
/* p = the truth table of three predicates. The third may be a uniform one. */
void gs_sass_predicate_logic(gs_sass_builder *builder, unsigned p, gs_sass_operand a, gs_sass_operand b,
                             gs_sass_operand c, int table);
/* p = whether the predicate is true in any active thread. */
void gs_sass_vote_any(gs_sass_builder *builder, unsigned p, gs_sass_operand predicate);
/* Bit i of the register is Pi. Only those in the mask are written back. */
void gs_sass_save_predicates(gs_sass_builder *builder, unsigned d);
void gs_sass_restore_predicates(gs_sass_builder *builder, unsigned a, unsigned mask);

/* The size is 1, 2, 4, 8 or 16 bytes, and the offset has 24 bits, with its sign. */
void gs_sass_load_local(gs_sass_builder *builder, unsigned d, unsigned a, int32_t offset, unsigned size_bytes);
void gs_sass_store_local(gs_sass_builder *builder, unsigned a, int32_t offset, unsigned value, unsigned size_bytes);
/* For memory that does not change while the kernel runs. `a` is a pair. No uniform register is used. */
void gs_sass_load_global(gs_sass_builder *builder, unsigned d, unsigned a, int32_t offset, unsigned size_bytes);

/* As in PTX: ld.global.nc, a plain access, and a volatile one. */
typedef enum { GS_SASS_READ_ONLY, GS_SASS_WEAK, GS_SASS_VOLATILE } gs_sass_ordering;
typedef enum { GS_SASS_ATOMIC_ADD = 0, GS_SASS_ATOMIC_MAX = 2, GS_SASS_ATOMIC_EXCHANGE = 8 } gs_sass_atomic_operation;

void gs_sass_load_ordered(gs_sass_builder *builder, unsigned d, unsigned a, int32_t offset, unsigned size_bytes,
                          gs_sass_ordering ordering);
void gs_sass_store_global(gs_sass_builder *builder, unsigned a, int32_t offset, unsigned value, unsigned size_bytes,
                          gs_sass_ordering ordering);
/* On 4 or 8 bytes of global memory, with no sign. */
void gs_sass_atomic(gs_sass_builder *builder, unsigned d, unsigned a, int32_t offset, unsigned value,
                    unsigned size_bytes, gs_sass_atomic_operation operation);
/* PTX's membar.sys or membar.gl. It takes no guard. */
void gs_sass_fence(gs_sass_builder *builder, bool is_system_wide);

/* p = whether the generic address in the pair `a` is in the shared memory of the block or its cluster. */
void gs_sass_is_shared(gs_sass_builder *builder, unsigned p, unsigned a);

/* The y and z follow each. */
enum { GS_SASS_THREAD_X = 0x21, GS_SASS_BLOCK_X = 0x25 };
void gs_sass_read_special(gs_sass_builder *builder, unsigned d, unsigned special);
#endif
