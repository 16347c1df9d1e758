/* passes.h: the state of rewriting one kernel. The passes run in this order:
 *
 *   call_graph          which functions and variables the kernel needs, and whether it can have a twin at all
 *   passing             which words its functions pass to each other
 *   values              where each register's pointer comes from
 *   escapes             how pointers to shared and local memory leave the registers
 *   accesses            every access that it makes
 *   checks              which accesses need a bounds check, and which can share one
 *   tensor_copies       what it does with tensor maps
 *   proved              which of those checks a proof has made needless
 *   bounds_propagation  which registers need bounds beside them
 *   distances           which pointers may be moved to another array on purpose
 *   sites               how a thread remembers a failure until it can report it
 *   flush_points        where a thread must report its failures before it ends
 *   unrolling           which loops need their loads in flight together
 *   products            which registers may hold a product
 *   fusion              which products the original has fused, and whether that is certain
 *   call_sites          what a report can say of calls and traps
 *   suppress            which accesses must run as they are
 *   gaps                what is left unchecked
 *   dependence          whether one clean launch can stand for its repeats
 *
 * Then ../emit writes the text.
 */
#ifndef GS_INSTRUMENT_PTX_ANALYSIS_PASSES_H
#define GS_INSTRUMENT_PTX_ANALYSIS_PASSES_H
#include "base/problem.h"
#include "base/text.h"
#include "instrument/ptx/analysis/value_range.h"
#include "plan/plan.h"
#include "plan/site.h"
#include "plan/variant.h"
#include "ptx/flow.h"
#include "ptx/memory_operands.h"

typedef enum {
    GS_ORIGIN_ARGUMENT,       /* 8 bytes of a kernel parameter */
    GS_ORIGIN_ORIGINAL,       /* a variable that stays in the original module */
    GS_ORIGIN_VARIABLE,       /* a variable of the twin's own, or a slot of a stack frame */
    GS_ORIGIN_DYNAMIC_SHARED, /* every .extern .shared array */
} gs_origin_kind;

/* An object that pointers can be traced back to. */
typedef struct {
    gs_origin_kind kind;
    gs_ptx_space space;
    const gs_ptx_variable *variable; /* the parameter, for an argument */
    uint64_t offset;                 /* inside it */
    uint64_t size_bytes;             /* 0 if only the launch tells */
    uint32_t alignment_bytes;        /* 1 if only the launch tells */
    int input;                       /* or GS_NONE */
    bool is_accessed;                /* of an argument: some address comes from it */
    bool is_converted;               /* of an argument: a cvta takes it for a pointer */
    bool is_subtracted;              /* of an argument: it has been taken for a number in a subtraction */
    bool is_unreliable;              /* its pointers may belong to another object */
} gs_origin;

typedef enum {
    GS_UNSET,   /* nothing writes it */
    GS_NUMBER,  /* it comes from no pointer */
    GS_FIXED,   /* it comes from `origin` */
    GS_VARYING, /* its origin is known only at run time, so bounds travel beside it */
    GS_LOST,    /* it may come from any of several */
} gs_value_kind;

/* A difference of pointers can carry a third pointer into another object. */
enum {
    GS_NO_DIFFERENCE = 0,
    GS_DIFFERENCE = 1,
    GS_SHORT_DIFFERENCE = 2,   /* between variables, so 32 bits can hold it */
    GS_DIVIDED_DIFFERENCE = 4, /* in elements, not bytes */
    GS_ANY_DIFFERENCE = 7,
};
typedef unsigned gs_difference;

enum { GS_ANY_WORD = 2 | 4 | 8 };

typedef struct {
    gs_value_kind kind;
    gs_difference difference;
    gs_origin *origin;
    gs_value_range range; /* the value of a number; the offset from its origin of a fixed pointer */
    bool is_sure;         /* a pointer for certain, not a 64-bit integer that might be one */
    bool is_relative;     /* an address within shared or local space, not a generic one */
    bool may_be_on_chip, may_be_global, may_be_variable;
    uint8_t masked_widths; /* the sizes of word that it may have been rounded down to, or'ed together */
} gs_value;

/* The bytes of one access. */
typedef struct {
    size_t statement;
    int64_t offset;      /* from the address register */
    int64_t used_offset; /* of the first lane that is used */
    uint32_t used_bytes;
} gs_member;

/* One address that an instruction reads or writes, whether or not it gets a check. */
typedef struct {
    gs_member bytes;
    const gs_ptx_operand *base; /* NULL if the address has an unfamiliar form; then `bytes` has only its statement */
    gs_value value;             /* of `base` */
    gs_ptx_space space;
    gs_access kind;
    uint32_t width_bytes;                        /* the address must be a multiple of this */
    const gs_ptx_memory_operand *memory_operand; /* NULL for a load, store or atomic */
} gs_memory_access;

/* A site (plan/site.h) while its function is being rewritten. */
typedef struct {
    gs_site site;
    uint32_t weight;    /* its checks' greatest loop depth */
    uint32_t number;    /* in the plan */
    bool is_pooled;     /* it has just a bit of its own, and shares one record with the other pooled sites */
    bool is_suppressed; /* its accesses run as they are, even if they fail */
} gs_site_use;

/* One test, made before the first of its accesses. They use the address that it yields. */
typedef struct {
    size_t number;
    GS_VECTOR(gs_member) members;
    const gs_ptx_operand *base;
    gs_value value;     /* of `base` */
    gs_ptx_space space; /* of the instructions */
    gs_access access;
    gs_form form;
    gs_extent extent;
    int64_t covered_bytes; /* from first_offset to the end of the highest access */
    gs_indexing indexing;
    size_t index_statement; /* which widens the index */
    int limit;              /* or GS_NONE */
    bool tests_alignment;
    const gs_ptx_register *distance; /* or NULL: the address includes it, times distance_scale */
    int64_t distance_scale;
    gs_site_use *site;
    const gs_ptx_memory_operand
        *memory_operand; /* NULL for a load, store or atomic. With a count, the extent is only its least */
} gs_check;

/* The memory operands of an instruction that is no load, store or atomic. */
typedef struct {
    size_t count;
    gs_ptx_memory_operand items[GS_PTX_MAX_MEMORY_OPERANDS];
    gs_check *checks[GS_PTX_MAX_MEMORY_OPERANDS]; /* NULL for one that needs none */
    const gs_ptx_operand *tensor; /* [map, {coordinates}], if the twin checks the copy against that map */
    const gs_site_use *tensor_site;
} gs_memory_operands;

/* A loop of one block, whose `test` compares a counter that grows by `step`. */
typedef struct {
    const gs_ptx_statement *test;
    int64_t step;
    uint32_t copies;
} gs_unrolling;

/* What the passes have found out about one statement. */
typedef struct {
    uint32_t first_access, access_count; /* in its unit's accesses */
    gs_check *check;
    gs_memory_operands *memory_operands;
    gs_unrolling *unrolling;   /* on the loop's label */
    bool has_unspelt_products; /* of a block's first statement: a branch in the block could change their rounding */
    GS_VECTOR(gs_ptx_statement) spelling;  /* what to write in its place, so that it is fused as the original is */
    bool stores_rounded_product;           /* its product is spelt as unfused, so the reader gets an ordinary number */
    size_t fusible_until;                  /* the last use of a product whose fusion is left to ptxas, or 0 */
    uint32_t proved_tag;                   /* of an access that has lost its check to a proof */
    uint32_t map_site;                     /* of a fence that acquires a tensor map */
    bool has_map_step;                     /* as in tensor_copies.h, and the twin follows it */
    bool keeps_index;                      /* a check needs this instruction's 32-bit operand */
    bool paces_loop;                       /* the first instruction of a loop that might never end */
    const gs_ptx_statement *prepared_call; /* on the first statement that prepares a call */
} gs_note;

typedef struct gs_unit gs_unit;
typedef struct gs_word gs_word;
typedef struct gs_address_taken gs_address_taken;
typedef struct gs_call_site gs_call_site;

/* One lane of a load or store. */
typedef struct {
    gs_unit *unit;
    size_t statement, lane;
} gs_lane_position;

/* One function of the twin: the kernel, or a function that it calls. */
struct gs_unit {
    const gs_ptx_function *function;
    gs_ptx_flow flow;
    GS_VECTOR(struct gs_unit *) callees;
    size_t cycle; /* the same for functions that can call each other */
    bool is_recursive;
    gs_unit *plain; /* the same function with no checks, if a recursive one can reach it */
    bool is_plain;
    bool is_stale;     /* a word that it reads has changed since its values were found */
    size_t call_count; /* of the places that call it */
    GS_VECTOR(gs_word *) words;
    gs_string_map word_by_lane;
    GS_VECTOR(const gs_origin *) mortal_slots;
    gs_call_site *call_sites; /* by statement */
    uint32_t too_deep_site;
    bool may_stop;    /* it or a callee may end the thread */
    bool needs_block; /* it or a callee reads the launch block */
    GS_VECTOR(uint64_t) slot_offsets;
    gs_value *values;       /* by register */
    bool *needs_bounds;     /* by register */
    bool *may_hold_product; /* by register; NULL if none may */
    gs_note *notes;         /* by statement */
    GS_VECTOR(gs_memory_access) accesses;
    GS_VECTOR(gs_check *) checks;
    GS_VECTOR(gs_site_use *) sites; /* those with their own record, then the pooled ones, then the immediate ones */
    size_t first_pooled_site, first_immediate_site;
    uint32_t factor_count; /* of the registers that spellings add */
    bool notes_uses;       /* it gathers the tags of the pointers that have led into their own objects */
};

enum { GS_MOST_HOLDERS = 4 };

typedef struct {
    bool to_memory;    /* whole, by a store that can leave their bounds behind */
    bool untraced;     /* in any other way */
    bool of_variables; /* pointers to __device__ and __constant__ variables go to memory, and no table has those */
    bool as_distance;  /* it subtracts pointers that may be to different stack frames */
    /* The shared arrays that it stores pointers in, if it stores them nowhere else. Only those can have entries in the
     * table of stored bounds. */
    const gs_origin *holders[GS_MOST_HOLDERS];
    size_t holder_count;
    bool has_other_holders;
} gs_escapes;

/* What a twin does about the tensor maps that lie in memory. */
typedef struct {
    bool are_followed;    /* it makes or acquires some, and checks its copies through them */
    bool are_acquired;    /* it judges each at its fence, so that the copies through a sound map need no test */
    bool are_looked_up;   /* one whose address the launch did not set gets the bounds of whatever that points into */
    bool are_built_whole; /* no field that a check reads is left from another map */
} gs_map_uses;

typedef struct {
    const gs_ptx_module *module;
    gs_variant variant;
    uint32_t version;   /* of the PTX that is written */
    const char *suffix; /* keeps apart the names of several twins in one module */
    gs_plan *plan;
    gs_arena *arena;
    gs_problem *problem;
    jmp_buf on_refusal;

    gs_unit *kernel;
    GS_VECTOR(gs_unit *) units; /* callees before their callers */
    gs_string_map unit_by_function;
    GS_VECTOR(const gs_ptx_function *) externals;
    gs_ptx_variables variables; /* the module's, that these functions name */
    gs_string_map origins;
    gs_string_map plan_strings;
    bool takes_any_call; /* else call_graph.c refuses recursion and calls through pointers */
    GS_VECTOR(gs_address_taken *) address_taken;
    gs_string_map address_taken_by_function, dispatcher_by_signature;
    GS_VECTOR(gs_ptx_module *) dispatchers;
    uint32_t word_count;
    gs_escapes escapes;
    gs_map_uses maps;
    bool knows_address_taken;
    bool allocates, frees, sees_heap;
    bool heap_stands_still; /* it takes no block, frees none, and cannot learn of one from another kernel as it runs */
    bool carries_tags;      /* the bounds beside a varying pointer may be those of a tagged input */
    bool tracks_frames, uses_thread_memory;
    uint8_t travelling_masks; /* masked_widths of all that is stored or passed, and so of whatever is read back */
    bool maps_addresses;      /* into other blocks of its cluster */
    bool trusts_accesses;     /* an argument that is accessed is a pointer for certain */
    bool inputs_are_final, uses_dynamic_shared;
    bool seems_to_recur; /* through a function pointer, so that its first calls have copies (emit/function.c) */
    bool guesses_many;   /* pointers in one attempt */
    bool has_attempts;   /* as in emit/speculation.c, which keep many loads in flight */
    bool has_immediate_sites, has_distances, has_fence;
    bool inlines_handlers;                   /* ptxas cannot fit a call beside its warpgroup instructions */
    bool may_fail_on_chip, may_land_in_heap; /* at an immediate site */
} gs_rewrite_state;

static inline const gs_ptx_statement *gs_statement_of(const gs_unit *unit, size_t index)
{
    return &unit->function->statements.items[index];
}

static inline bool gs_is_on_chip(gs_ptx_space space)
{
    return space == GS_PTX_SHARED || space == GS_PTX_LOCAL;
}

/* A block's own shared memory is a part of its cluster's. */
static inline gs_ptx_space gs_space_of_objects(gs_ptx_space space)
{
    return space == GS_PTX_CLUSTER ? GS_PTX_SHARED : space;
}

static inline gs_ptx_space gs_space_of_object(const gs_check *check)
{
    return check->value.origin ? check->value.origin->space : check->space;
}

/* Whether a failure calls the handler. Only that can tell whether global memory is live. */
static inline bool gs_is_immediate(const gs_check *check)
{
    return !gs_is_on_chip(gs_space_of_object(check)) && check->space != GS_PTX_PARAM;
}

/* The bit of an argument, as in abi.h; 0 for any other origin. */
static inline uint32_t gs_tag_of(const gs_origin *origin)
{
    bool has_bit = origin && origin->kind == GS_ORIGIN_ARGUMENT && (unsigned)origin->input < GS_TAGGED_INPUTS;
    return has_bit ? UINT32_C(1) << origin->input : 0;
}

/* Gives up: the kernel gets no twin. */
_Noreturn void gs_refuse(gs_rewrite_state *twin, const char *reason);
void gs_note_gap(gs_rewrite_state *twin, const char *reason);
/* Returns NULL for a function of the driver's. */
gs_unit *gs_unit_of(const gs_rewrite_state *twin, const gs_ptx_function *function);
gs_unit *gs_unit_called_by(const gs_rewrite_state *twin, const gs_ptx_statement *call);
/* Returns NULL if there is no list. */
const gs_ptx_operand *gs_arguments_of(const gs_ptx_statement *call);
/* Gives each function the may_stop and needs_block of its callees. */
void gs_spread_needs(gs_rewrite_state *twin);
bool gs_external_may_stop(const gs_ptx_function *function);
/* With no debugger, a breakpoint is a trap too. */
bool gs_is_trap(const gs_ptx_statement *statement);

void gs_find_call_graph(gs_rewrite_state *twin, const gs_ptx_function *kernel);
void gs_find_values(gs_rewrite_state *twin);
void gs_find_checks(gs_rewrite_state *twin, gs_unit *unit);
void gs_propagate_bounds(gs_rewrite_state *twin);
void gs_find_distances(gs_rewrite_state *twin, const gs_unit *unit);
void gs_assign_sites(gs_rewrite_state *twin, gs_unit *unit);
void gs_find_flush_points(gs_rewrite_state *twin, gs_unit *unit);
void gs_find_unrollings(gs_rewrite_state *twin, gs_unit *unit);
void gs_find_suppressed(gs_rewrite_state *twin);
void gs_find_gaps(gs_rewrite_state *twin);
#endif
