/* plan.h: what the host must know to launch a twin and to read its records. A plan never changes once made, so any
 * thread may use it; these functions allocate nothing. */
#ifndef GS_PLAN_PLAN_H
#define GS_PLAN_PLAN_H
#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/vocabulary.h"
#include "plan/abi.h"
#include "plan/repetition.h"

/* Kernel parameters and launch block together never take more than this. */
enum { GS_MAX_PARAMETER_BYTES = 32764 };

typedef struct {
    uint32_t offset, size_bytes; /* in a packed parameter buffer */
} gs_plan_parameter;

/* A pointer whose bounds the host supplies at each launch. */
typedef struct {
    /* Either 8 bytes inside a parameter, which may well hold no valid pointer... */
    uint32_t parameter, offset_in_parameter;
    /* ...or, if this is not NULL, a __device__ or __constant__ variable of the original module. */
    const char *variable;
    uint64_t variable_bytes;
    bool is_constant;
    bool has_own_copy; /* read-only: if the original module lacks it, take the twin module's variable of that name */
    /* `variable` names a function instead, whose address in the original module is the pointer. The initialiser of
     * `holder.name`, if there is one, has that address. */
    bool is_function;
    /* A word of a parameter that is added to another word that may be the pointer. If it names no object, the twin must
     * be told so, by gs_variant.by_address. */
    bool may_be_offset;
    /* A word of an array that the kernel indexes, so it may hold anything, and may never be used. Such inputs
     * come last, and have no bit in gs_variant.by_address. */
    bool is_in_table;
    bool is_computed_with; /* else it is only accessed as it stands, if at all */
    bool address_matters;  /* to the accesses, beyond its alignment and its place in its object */
    struct {
        const char *name;
        uint64_t offset;
        bool is_virtual_table;
    } holder;
} gs_plan_input;

/* Whether the kernel names this word of its parameters itself. */
static inline bool gs_is_argument(const gs_plan_input *input)
{
    return !input->variable && !input->is_in_table;
}

/* The checks that only a twin of PTX can make. */
enum {
    GS_CHECKS_ARRAYS = 1, /* in shared, local or constant memory */
    GS_CHECKS_HEAP = 2,
};

/* A trap, or a call of __assertfail. */
typedef struct {
    gs_device_stack stack;
    uint32_t ptx_line, code_offset; /* only one applies */
    bool is_trap;
} gs_abort;

typedef struct gs_site gs_site;
typedef struct gs_limit gs_limit;
typedef struct gs_model gs_model;

typedef struct {
    GS_VECTOR(gs_plan_parameter) parameters; /* the original's */
    uint32_t block_offset, block_bytes;      /* the launch block, which is the twin's last parameter; 8-byte aligned */
    GS_VECTOR(gs_plan_input) inputs;
    /* Words of parameters that the usual twin takes for numbers. If one points into an object, the launch needs a
     * variant with any bit in gs_variant.by_address. */
    GS_VECTOR(gs_plan_input) subtrahends;
    GS_VECTOR(gs_site) sites;
    GS_VECTOR(gs_limit) limits;
    gs_model *model; /* NULL if it can have no stand-in */
    GS_VECTOR(gs_device_stack) calls, heap_calls;
    GS_VECTOR(gs_abort) aborts; /* those that leave a mark */
    bool has_unmarked_aborts;   /* there may be others */
    uint32_t counter_count;
    size_t ptx_bytes;              /* of an outline: about the length that the twin would have */
    uint32_t tensor_limits_offset; /* of GS_MAX_TENSOR_LIMITS gs_tensor_limits in the launch block, or 0 */
    bool copies_tensors;           /* known only for PTX */
    uint32_t shared_sink_bytes;
    uint32_t least_dynamic_shared_bytes; /* that a launch of a stand-in must have */
    uint32_t reserved_shared_bytes;      /* its records count these, which lie before the program's shared memory */
    uint32_t stack_beyond_limit_bytes;   /* what it adds to a stack whose size only the context's limit bounds */
    bool is_machine_code;                /* the twin was made from that, not from PTX */
    bool rounding_is_uncertain; /* ptxas may fuse other products than it did in the original, so it must never run */
    bool links_unchanged;       /* the driver's linker compiles the original with the arithmetic that a load gives it */
    bool replaces_ptx_twin;     /* it is machine code in place of a twin whose rounding is uncertain */
    bool is_stand_in;           /* see stand_in.h */
    bool has_refused_ptx;       /* it is machine code because gpusan or the driver refused the PTX */
    unsigned ptx_only_checks;   /* GS_CHECKS_*: its own, or else those of the twin that it replaces */
    bool frees_unseen;          /* it may call malloc or free, which it does not follow */
    bool uses_heap, stores_bounds, stores_map_bounds, recurs;
    bool has_stack_pointers;    /* generic ones */
    bool leaves_stack_pointers; /* in memory that a later kernel can read */
    bool uses_table;            /* the bounds table must be up to date while the twin can run */
    bool reads_snapshot;        /* as well as that table */
    bool loads_pointers;        /* it looks up pointers that it has read, and not only the addresses of accesses */
    bool polls;               /* it may wait for other blocks, so as many blocks must be resident as for the original */
    bool may_signal_host;     /* it has a fence or a write of the whole system's scope */
    gs_repetition repetition; /* the usual twin's, or of the checks that a variant omits */
    GS_VECTOR(const char *) gaps; /* why some accesses are not checked exactly: each is a gs_gap_event reason */
    gs_arena arena;
} gs_plan;

static inline bool gs_may_abort(const gs_plan *plan)
{
    return plan->aborts.count || plan->has_unmarked_aborts;
}

/* Where an input that is no variable lies in a packed parameter buffer. */
static inline uint32_t gs_packed_offset_of(const gs_plan *plan, size_t input)
{
    const gs_plan_input *word = &plan->inputs.items[input];
    return plan->parameters.items[word->parameter].offset + word->offset_in_parameter;
}

/* Writes the plan's block_bytes to `block`, from one gs_bounds for each input.
 * Returns the dynamic shared memory to launch the twin with, which includes the shared sink. */
uint32_t gs_plan_fill_block(const gs_plan *plan, const gs_launch_header *header, const gs_bounds *inputs, void *block);

typedef enum {
    GS_CAUSE_ACCESS,
    GS_CAUSE_INVALID_FREE,
    GS_CAUSE_DOUBLE_FREE,
    GS_CAUSE_BAD_CALL,    /* through a pointer to no function; the offset is that pointer */
    GS_CAUSE_TOO_DEEP,    /* no error: calls recur on without checks */
    GS_CAUSE_UNKNOWN_MAP, /* no error: the copies through a tensor map cannot be checked */
} gs_cause;

typedef struct {
    gs_cause cause;
    gs_space space;
    gs_access access;
    uint32_t size_bytes;
    bool has_offset;    /* false if the thread had no room left to keep this place's address */
    int64_t offset;     /* from bounds.base */
    bool is_misaligned; /* and within bounds */
    bool has_bounds;    /* false only if has_offset is false too */
    /* Global memory: what the pointer was checked against. Look `base` up among the objects to tell an overflow from
     * a use after free or a wild access. size_bytes may be 0 for a live object. Other spaces: only size_bytes is set.
     */
    gs_bounds bounds;
    bool has_ended;                         /* the object is out of scope, or was freed in a kernel */
    uint32_t allocating_call, freeing_call; /* as the host numbered the heap_calls, or 0 */
    uint64_t callers;
    uint32_t snapshot; /* the launch's snapshot_note */
    /* An access that landed in other live memory has gone ahead. */
    struct {
        uint64_t address, base, size_bytes; /* all 0 for any other */
        bool is_sample;                     /* it may be no error */
        uint32_t tag;                       /* of a loose pointer, else 0 */
        uint64_t anchor;                    /* or 0 */
    } hit;
    const char *variable; /* NULL unless the object is a named variable; then bounds.size_bytes is its size */
    uint32_t argument;    /* from 1; 0 if the pointer is not known to be an argument */
    const gs_source_frame *device_stack;
    size_t device_depth;
    uint32_t ptx_line;
    bool has_code_offset;
    uint32_t code_offset;       /* of the instruction, in the kernel's own machine code */
    uint32_t first_code_offset; /* of the first instruction that shares its site */
} gs_fault;

/* Returns false for a record that this plan's twin cannot have written. The fault borrows from the plan. */
bool gs_plan_explain(const gs_plan *plan, const gs_fault_record *record, gs_fault *fault);

/* Writes the fault's own frames and then its callers'. Returns how many. */
size_t gs_plan_stack_of(const gs_plan *plan, const gs_fault *fault, gs_source_frame *frames, size_t capacity);

void gs_plan_release(gs_plan *plan);
#endif
