/* patcher.h: what the files that write a twin's machine code share.
 *
 * Every instruction keeps its offset, since return addresses and jump tables have no relocations. So a stretch of code
 * that needs checks is copied to the end, and its first instruction becomes a branch to the copy. Inserted code never
 * splits a warp: the program's own code may count on its threads being together. */
#ifndef GS_INSTRUMENT_SASS_EMIT_PATCHER_H
#define GS_INSTRUMENT_SASS_EMIT_PATCHER_H
#include "binary/kernel/cubin_writer.h"
#include "instrument/sass/analysis/state.h"
#include "sass/builder.h"

/* If it needs one, each thread has a frame of gpusan's at the top of its stack. It starts with a byte for each tagged
 * input, which is zeroed when an access leads into that input's object. Then come the slots. What is saved for a moment
 * goes below R1. */
enum { GS_USE_FLAG_BYTES = GS_TAGGED_INPUTS + 1 };
enum { GS_SLOT_BASE = 0, GS_SLOT_SIZE = 8, GS_SLOT_ORIGIN = 16, GS_SLOT_BYTES = 24 };
/* Where slots only name inputs, they hold just an origin. */
enum { GS_NAMING_SLOT_BYTES = 2 };
/* A slot's origin has the number of a use flag in its lowest byte, and above that the plan's input, from 1. For a
 * loaded pointer it may have GS_LOOSE_TAG instead. */
enum { GS_NO_USE_FLAG = GS_TAGGED_INPUTS, GS_ORIGIN_INPUT_SHIFT = 8 };

/* The bits above these tell the blocks of a cluster apart. */
enum { GS_SHARED_OFFSET_MASK = 0xffffff };
/* The special register with the thread's number in its warp. */
enum { GS_SASS_LANE = 0 };

typedef struct {
    uint8_t quads, pairs, singles, predicates;
} gs_scratch_wanted;

/* Registers that inserted code has borrowed. */
typedef struct {
    uint16_t quad, pairs[2], singles[4], predicates[2];
    uint16_t saved[16]; /* those that were live, and are on the stack */
    uint8_t saved_count, saved_predicates;
    uint16_t keeper; /* of the saved predicates */
} gs_scratch;

/* A branch out of a check, which must give its registers back first. */
typedef struct {
    gs_sass_label from, to;
    gs_scratch scratch;
} gs_late_release;

typedef struct {
    gs_sass_label from, back;
    bool is_final; /* all threads end, so nothing needs to be saved */
} gs_late_use_note;

typedef struct {
    const gs_sass_check *first;
    int32_t low, end; /* the bytes that they cover, from the address with no offset */
    unsigned alignment;
    bool notes_use;
    bool is_thorough; /* it is a second test */
} gs_check_group;

/* The quickest tests fail for some valid addresses, which are rare: where an object spans two upper halves or has 4
 * GiB, or a shared address's register is negative. Those get another test, out of line. */
typedef struct {
    size_t instruction;
    gs_check_group group;
    gs_sass_label from, back, failed;
} gs_second_test;

/* Where the failure handler gets an access's bounds. */
typedef enum {
    GS_BOUNDS_OF_INPUT,
    GS_BOUNDS_IN_SLOT,
    GS_BOUNDS_BY_ADDRESS,
    GS_BOUNDS_OF_BLOCK,
    GS_BOUNDS_KINDS
} gs_bounds_kind;

typedef struct {
    gs_sass_state *state;
    gs_sass_builder *code;
    gs_kernel_edit edit;
    jmp_buf *on_refusal;
    gs_problem *problem;
    uint32_t block; /* the launch block's offset in constant bank 0 */
    int32_t frame_bytes;
    bool has_generic_checks;                 /* that may be in shared memory */
    gs_sass_label handlers[GS_BOUNDS_KINDS]; /* 0 until one is called */
    GS_VECTOR(gs_second_test) second_tests;
    GS_VECTOR(gs_late_release) releases;
    GS_VECTOR(gs_late_use_note) use_notes;
} gs_patcher;

static inline gs_sass_operand gs_block_word(const gs_patcher *patcher, size_t offset)
{
    return gs_sass_constant(patcher->block + (uint32_t)offset);
}

static inline gs_sass_operand gs_as_pair(gs_sass_operand operand)
{
    operand.count = 2;
    return operand;
}

static inline bool gs_is_always(gs_sass_operand predicate)
{
    return predicate.kind == GS_SASS_ABSENT || (gs_sass_is_fixed(predicate.reg) && !predicate.is_negated);
}

/* scratch.c */
typedef enum { GS_BEFORE_INSTRUCTION, GS_AFTER_INSTRUCTION, GS_ACROSS_INSTRUCTION } gs_scratch_time;

gs_scratch gs_scratch_borrow(gs_patcher *patcher, size_t index, gs_scratch_time time, gs_scratch_wanted wanted);
/* Before the instruction, for code that also reads the registers in `kept`. */
gs_scratch gs_scratch_borrow_keeping(gs_patcher *patcher, size_t index, const gs_register_set *kept,
                                     gs_scratch_wanted wanted);
void gs_scratch_release(gs_patcher *patcher, const gs_scratch *scratch);
/* Releases it, and has all threads branch if the first scratch predicate and the guard are both true in any. */
void gs_scratch_release_and_branch(gs_patcher *patcher, const gs_scratch *scratch, gs_sass_operand guard,
                                   gs_sass_label label);

/* arithmetic.c: operations on pairs. `carry` and `p` are predicates. */
void gs_emit_add_wide(gs_patcher *patcher, unsigned d, unsigned a, int32_t b, unsigned carry);
void gs_emit_subtract_wide(gs_patcher *patcher, unsigned d, unsigned a, unsigned b, unsigned carry);
/* `b` is a pair of registers or constants, or an immediate that is not negative. */
void gs_emit_compare_wide(gs_patcher *patcher, unsigned p, unsigned a, gs_sass_operand b, gs_sass_test test);
/* p = a && b && c */
void gs_emit_all_of(gs_patcher *patcher, unsigned p, gs_sass_operand a, gs_sass_operand b, gs_sass_operand c);
/* The pair d = a global access's address, with this offset in place of its own. Changes no predicate. */
void gs_emit_global_address(gs_patcher *patcher, unsigned d, const gs_sass_access *access, int32_t offset,
                            unsigned spare);
/* The same for a shared one, which is not masked. Returns the register that has it: `d`, or the access's own. */
unsigned gs_emit_shared_address(gs_patcher *patcher, unsigned d, const gs_sass_access *access, int32_t offset);

/* d = how many units of its size a bulk copy has. */
void gs_emit_bulk_units(gs_patcher *patcher, unsigned d, const gs_sass_access *access);

/* bounds.c */
typedef struct {
    unsigned reg;
    int32_t offset;
} gs_stack_place;

/* The start of gpusan's frame. `spare` is used only at a depth that is not known. */
gs_stack_place gs_emit_frame(gs_patcher *patcher, int32_t depth, unsigned spare);
int32_t gs_slot_bytes(const gs_patcher *patcher);
int32_t gs_slot_offset(const gs_patcher *patcher, gs_pointer_source source);
void gs_emit_slot_origin(gs_patcher *patcher, unsigned d, gs_stack_place slot);
/* The gs_bounds of the input in an origin, or junk if it has none. `work` gets the input's number, from 1, and the
 * register after it the index. */
gs_sass_operand gs_emit_index_of_input(gs_patcher *patcher, unsigned work, unsigned origin);
int32_t gs_origin_of_input(const gs_patcher *patcher, uint32_t input);
/* These put a base and a size into four registers. */
void gs_emit_input_bounds(gs_patcher *patcher, unsigned quad, gs_sass_operand bounds);
void gs_emit_slot_bounds(gs_patcher *patcher, unsigned quad, gs_stack_place slot, unsigned predicate);
/* Into the scratch quad. It also uses the first pair, two singles and both predicates. If asked, it leaves in the first
 * of those whether the address is its object's start. */
void gs_emit_lookup(gs_patcher *patcher, unsigned address, const gs_scratch *scratch, bool tests_start);

/* shadow.c: the updates of slots that go before an instruction, or after it. */
void gs_emit_slot_updates(gs_patcher *patcher, size_t index, gs_scratch_time time);

/* check.c: one quick test for an access and its neighbours, which may fail although none of them is an error. */
void gs_emit_quick_check(gs_patcher *patcher, size_t instruction, const gs_check_group *group, gs_sass_label failed);
/* Whether the group can be one of those that the next function takes. */
bool gs_can_test_together(gs_patcher *patcher, const gs_check_group *group);
/* One test for groups of the instruction and of later ones, which the same threads run. Their addresses must be ready.
 * It ignores the accesses' conditions, and notes no use. */
void gs_emit_joint_test(gs_patcher *patcher, size_t instruction, const gs_check_group *groups, size_t count,
                        gs_sass_label failed);
void gs_emit_second_tests(gs_patcher *patcher);

/* exact_access.c: an instruction with a call of the failure handler for each of its accesses. */
void gs_emit_exact_access(gs_patcher *patcher, size_t index);

/* failure.c: where those calls go. Returns false if memory ran out. */
bool gs_emit_failure_entries(gs_patcher *patcher);
/* The stack that they use below R1. */
uint32_t gs_failure_stack_bytes(const gs_plan *plan);
/* For the prologue: forgets what the thread has been counted for, at checks of that depth. It changes `pair`. */
void gs_emit_clear_counted(gs_patcher *patcher, int32_t depth, unsigned pair);

/* abort_mark.c: before a trap or a call of __assertfail. */
void gs_emit_mark_of_abort(gs_patcher *patcher, size_t index);

/* uses.c: the test before an exit, and where those tests go. */
void gs_emit_use_test(gs_patcher *patcher, size_t exit);
bool gs_emit_use_entries(gs_patcher *patcher);

/* patch.c */
void gs_emit_copy(gs_patcher *patcher, size_t index);
#endif
