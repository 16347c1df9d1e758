/* site.h: the parts of a plan that only this folder and the rewriters use. A site is a place in a kernel that can fail
 * and be reported. */
#ifndef GS_PLAN_SITE_H
#define GS_PLAN_SITE_H
#include "plan/plan.h"

/* How a check gets its bounds, and so what a failure leaves as evidence. */
typedef enum {
    GS_FORM_INDEX,   /* a 32-bit index into a known origin; the evidence is that index */
    GS_FORM_OFFSET,  /* a known origin; here and below, the evidence is the offset of the lowest checked byte */
    GS_FORM_VARYING, /* bounds that travel beside the pointer */
    GS_FORM_LOOKUP,  /* bounds of whatever object the address itself names */
    GS_FORM_WINDOW,  /* all of the block's shared memory */
} gs_form;

/* The words of a failure that a thread keeps in registers. */
typedef enum {
    GS_KEEP_EVIDENCE_LOW,
    GS_KEEP_EVIDENCE_HIGH,
    GS_KEEP_BASE_LOW,
    GS_KEEP_BASE_HIGH,
    GS_KEEP_SIZE_LOW,
    GS_KEEP_SIZE_HIGH,
    GS_KEEP_LENGTH, /* of an access whose size only the thread knows */
    GS_KEEP_COUNT,
} gs_kept_word;

/* Marks a record that holds no failure. It is odd and huge: no plausible index, offset or upper half of one. */
#define GS_NO_EVIDENCE UINT32_C(0x9e3779b9)

/* gs_fault_record.flags */
enum {
    GS_HAS_EVIDENCE = 1,
    GS_BASE_IS_SHARED = 2,
    GS_BASE_IS_LOCAL = 4,
    GS_BASE_IS_HEAP = 8,
    GS_IS_MISALIGNED = 16, /* these four come only from immediate sites */
    GS_LANDED_ELSEWHERE = 32,
    GS_IS_SAMPLE = 64,
    GS_IS_ANCHORED = 128,
};

enum { GS_NONE = -1 };

/* What every driver and PTX version accepts for a kernel. */
enum { GS_USUAL_PARAMETER_BYTES = 4096 };

/* The bytes that a check covers, counted from the value of its address register. */
typedef struct {
    int64_t low;
    int64_t span_bytes;   /* below 1 for a word that need only overlap its object */
    uint32_t width_bytes; /* of each access, which must be aligned to it */
    int64_t first_offset; /* of the lowest access, with its unused lanes */
} gs_extent;

/* The address register is the origin's pointer + bias + index * scale. */
typedef struct {
    int64_t bias, scale;
    bool is_signed;
} gs_indexing;

typedef struct {
    int64_t offset; /* from the extent's `low` */
    uint32_t size_bytes;
} gs_site_member;

/* Checks that share a source line, an origin and a shape. A thread keeps only its first failure at a site. */
struct gs_site {
    gs_cause cause; /* for any but an access, only the place is set */
    gs_form form;
    gs_space space;
    gs_access access;
    gs_extent extent;
    gs_indexing indexing;
    GS_VECTOR(gs_site_member) members;
    unsigned kept_words;   /* a bit for each gs_kept_word */
    int input, limit;      /* or GS_NONE */
    const char *variable;  /* or NULL */
    uint64_t object_bytes; /* of a variable or stack slot */
    bool is_dynamic_shared;
    bool is_immediate; /* it keeps nothing in registers, but calls the twin's failure handler */
    bool names_input;  /* its records do, as those of machine code always do */
    const gs_source_frame *device_stack;
    size_t device_depth;
    uint32_t ptx_line;
    uint32_t first_code_offset; /* of the first of its instructions, in machine code */
};

typedef enum {
    /* How many offsets from the input's base are valid, or, with a scale, the first valid index and the distance to the
     * last. None are valid if the input's pointer + phase is misaligned. */
    GS_LIMIT_RANGE,
    /* The upper half that most addresses in the input's object have. */
    GS_LIMIT_UPPER_HALF,
    /* A gs_word_range, for addresses with that upper half. With no input, it is of dynamic shared memory. */
    GS_LIMIT_LOWER_HALF,
    /* It has no input. One more than the size of dynamic shared memory less the same, or 0; and that shifted left. */
    GS_LIMIT_SHARED,
} gs_limit_kind;

enum { GS_SHARED_LIMIT_SHIFT = 8 };

/* Eight bytes that the host works out at each launch, so that no thread has to. */
struct gs_limit {
    int input;
    gs_limit_kind kind;
    gs_extent extent; /* its first_offset is the phase */
    gs_indexing indexing;
};

typedef struct {
    uint32_t first, distance;
} gs_index_range;

/* An address is valid if it is below `count` once it has been rotated right by the logarithm of its width, and `bias`
 * has been added. That tests its alignment too. */
typedef struct {
    uint32_t bias, count;
} gs_word_range;

/* Of the lower halves that keep the extent inside the object, and aligned to its width. */
gs_word_range gs_valid_words(const gs_extent *extent, const gs_bounds *bounds);

/* The indices that keep the extent inside an object of `size_bytes`, for a pointer that far from its base.
 * An empty range admits only GS_NO_EVIDENCE. */
gs_index_range gs_valid_indices(const gs_extent *extent, const gs_indexing *indexing, int64_t pointer_offset,
                                uint64_t size_bytes);

static inline bool gs_same_shape(const gs_extent *a, const gs_indexing *a_indexing, const gs_extent *b,
                                 const gs_indexing *b_indexing)
{
    return a->low == b->low && a->span_bytes == b->span_bytes && a->width_bytes == b->width_bytes &&
           a->first_offset == b->first_offset && a_indexing->bias == b_indexing->bias &&
           a_indexing->scale == b_indexing->scale && a_indexing->is_signed == b_indexing->is_signed;
}

/* Adds a copy of the reason, unless the plan has it. */
void gs_plan_note_gap(gs_plan *plan, const char *reason);

/* Returns its number, from 1, or 0 if there are too many. */
uint32_t gs_plan_add_abort(gs_plan *plan, gs_abort abort);

/* Of that abort's mark, from the twin's first. */
static inline int32_t gs_mark_offset(uint32_t abort)
{
    return (int32_t)(abort % GS_MARKS_PER_TWIN * sizeof(gs_abort_mark));
}

static inline uint32_t gs_input_offset(size_t input)
{
    return (uint32_t)(sizeof(gs_launch_header) + input * sizeof(gs_bounds));
}

static inline uint32_t gs_limit_offset(const gs_plan *plan, size_t limit)
{
    return gs_input_offset(plan->inputs.count) + (uint32_t)(limit * sizeof(uint64_t));
}
#endif
