/* state.h: what the passes find out about one kernel's machine code, and the emitter reads.
 *
 * Machine code has no types. But the upper half of an address is nearly always the upper half of one pointer, plus
 * carries and the upper half of an offset. So the passes follow upper halves alone. A location is a register, or a word
 * of the stack, which is numbered from GS_SASS_REGISTERS on. */
#ifndef GS_INSTRUMENT_SASS_ANALYSIS_STATE_H
#define GS_INSTRUMENT_SASS_ANALYSIS_STATE_H
#include "instrument/sass/analysis/bits.h"
#include "instrument/sass/flow.h"
#include "plan/site.h"
#include "plan/variant.h"

typedef enum {
    GS_FROM_CONSTANT, /* an immediate, such as null, or nothing yet */
    GS_FROM_NUMBER,   /* arithmetic */
    GS_FROM_INPUT,    /* the plan's input `id` */
    GS_FROM_ROOT,     /* a pointer that was read from memory or a table; its bounds are in slot `id` */
    GS_FROM_SHADOW,   /* one of several pointers; its bounds are in the slot of location `id` */
    GS_FROM_UNCLEAR,
} gs_pointer_kind;

/* Where a pointer came from. */
typedef struct {
    uint8_t kind;
    uint32_t id;
    uint8_t merge; /* of a shadow: the gs_pointer_merge that it was derived from, from 1; or 0 */
} gs_pointer_source;

/* A place where a location has come to hold one of several pointers. As long as its slot is not written again, that
 * also serves all that is derived from it. */
typedef struct {
    uint32_t instruction;
    uint16_t location;
    bool is_before; /* the instruction, which starts a block; else it is after it */
} gs_pointer_merge;

/* A location that an instruction gives the upper half of a pointer. */
typedef struct {
    uint16_t location;
    uint8_t word;  /* of the instruction's result */
    uint32_t root; /* its number, if the instruction reads the pointer from memory or a table */
    /* A selection has the second source too, for a false predicate. */
    gs_pointer_source sources[2];
    bool is_selection, is_root, is_from_table;
    bool writes_root, writes_shadow; /* a check needs that slot */
} gs_pointer_write;

#define GS_LOADED_POINTER (UINT64_C(1) << 63)

typedef struct {
    const gs_sass_access *access;
    gs_pointer_source source;
    uint64_t
        objects;     /* a bit for each input, and GS_LOADED_POINTER, if it is sure to go through one of those; else 0 */
    bool is_rounded; /* its address was rounded down, so the word need only overlap its object */
    uint8_t skipped_bytes; /* at the start of a widened load */
    uint8_t used_bytes;    /* after those */
    bool is_checked;       /* else it is safe in every launch */
    bool is_never_defused;
    bool may_be_shared; /* it is generic, and then reports under the next site */
    uint8_t lanes;      /* if not 0, only that many of the first lanes give an address */
    uint32_t site;
    const gs_site *model_site; /* in a stand-in: whose place it reports; or NULL */
    uint32_t graph_step;       /* value_graph.h */
} gs_sass_check;

/* For each scoreboard, the registers that an instruction in flight has yet to read or write. */
typedef struct {
    gs_register_set under[GS_SASS_SCOREBOARDS];
} gs_pending_registers;

typedef struct {
    gs_register_set live;
    gs_pending_registers pending;
} gs_registers_in_use;

/* What shared accesses are held to: all of the block's shared memory, or in a stand-in its one array. */
typedef struct {
    uint32_t start, static_bytes;
    bool has_dynamic_part, is_array;
} gs_shared_extent;

enum { GS_UNKNOWN_DEPTH = INT32_MIN };
/* Checks beyond these work their limits out on the device. */
enum { GS_SASS_MAX_LIMITS = 160 };

/* What is known at one instruction. */
typedef struct {
    int32_t depth;         /* how far R1 has moved down since the kernel began */
    uint8_t address_words; /* a bit for each word of its result that reaches the upper half of an address */
    uint8_t write_count, check_count;
    bool is_patched, has_merge;
    bool may_lack_stack; /* R1 may hold anything */
    uint16_t abort;      /* its number in the plan, from 1; or 0 */
    gs_pointer_write *writes;
    gs_sass_check *checks;
    gs_registers_in_use *in_use; /* if it is patched: before it, and then after it */
} gs_sass_step;

typedef struct {
    gs_arena *arena;
    const gs_variant *variant;
    gs_plan *plan;
    gs_sass_flow flow;
    gs_sass_step *steps;
    gs_shared_extent shared;

    int32_t stack_top;   /* the offset of the constant that R1 starts with */
    bool may_fill_stack; /* it may recur or use alloca, so its cubin does not say how much stack it needs */
    size_t stack_words;  /* that hold only spills, and so are locations */

    GS_VECTOR(uint64_t) input_keys; /* for each input that is not in the table */
    bool has_variables_in_code;     /* an immediate may be half of a variable's address */
    struct {
        uint32_t first_input, word_count;
        uint32_t offset; /* in constant bank 0 */
    } table;
    uint32_t root_count;
    gs_pointer_merge merges[UINT8_MAX];
    uint8_t merge_count;

    gs_register_set *live, *live_at_ends; /* at the start of each block, and at its end */
    uint32_t *slot_of;                    /* for each root, and then for each location */
    uint32_t slot_count;
    bool has_given_up_slots;
    bool slots_name_inputs; /* they hold the bounds of nothing else, so they need only say which */
    uint32_t tagged_inputs; /* that a check may go through, as in a tag */

    unsigned scoreboard;          /* that inserted code borrows */
    gs_register_set asynchronous; /* in use at any time */
    gs_register_set slow;         /* matrix products use them for many cycles, with no scoreboard */
    uint32_t free_registers;      /* inserted code may use those below this number */
    uint32_t registers;           /* the twin's count */
} gs_sass_state;

static inline size_t gs_location_count(const gs_sass_state *state)
{
    return GS_SASS_REGISTERS + state->stack_words;
}

static inline const gs_sass_block *gs_block_holding(const gs_sass_state *state, size_t instruction)
{
    return &state->flow.blocks.items[state->flow.block_of[instruction]];
}

/* For GS_FROM_ROOT and GS_FROM_SHADOW, the index into slot_of. */
static inline uint32_t gs_slot_key(const gs_sass_state *state, gs_pointer_source source)
{
    return source.kind == GS_FROM_ROOT ? source.id : state->root_count + source.id;
}

static inline bool gs_is_bulk(const gs_sass_access *access)
{
    return access->length.kind != GS_SASS_ABSENT;
}

static inline bool gs_is_in_slot(gs_pointer_source source)
{
    return source.kind == GS_FROM_ROOT || source.kind == GS_FROM_SHADOW;
}
#endif
