/* program.h: what the passes of a rewrite know of the program, and the manifest that they fill. */
#ifndef GS_CLC_PROGRAM_H
#define GS_CLC_PROGRAM_H
#include "base/string_map.h"
#include "base/vocabulary.h"
#include "clc/edits.h"
#include "rules/suppressions.h"

/* What a function, or one that it calls, asks of the kernel. */
enum {
    GS_NEEDS_LOCAL_SINK = 1 << 0,
    GS_NEEDS_PRIVATE_SINK = 1 << 1,
    GS_NEEDS_ARGUMENT_LIST = 1 << 2, /* in every launch */
    GS_CHECKS_LOCAL_MEMORY = 1 << 4,
    GS_IS_PARTIAL = 1 << 5,
    GS_REVEALS_ADDRESSES = 1 << 6, /* it stores a pointer, or a number made of addresses */
    GS_SEES_GROUPS = 1 << 7,       /* its results may depend on the size of a work-group */
    GS_POLLS = 1 << 8,             /* it may wait for another work-group */
    GS_MAY_BE_REORDERED = 1 << 9,  /* see rounding.h */
    GS_WRITES_UNSEEN = 1 << 10,    /* it may write to global memory with no check, if it is partial */
};

/* What addresses a value is made of: see provenance.h. */
typedef struct gs_provenance {
    struct gs_clc_variable *plus,
        *minus;       /* the value is one object's address minus the other's, plus a number; each may be NULL */
    bool is_set;      /* false until a value is known to get here */
    bool is_null;     /* a null pointer */
    bool is_mixed;    /* it is made of addresses in some other way */
    bool has_unknown; /* one of those addresses is in an object that gpusan does not know */
    bool is_moved;    /* a distance has been added to an address */
} gs_provenance;

typedef struct {
    const struct gs_clc_function *caller;
    const gs_clc_node *node;
} gs_clc_call;

/* A function that the program defines. Every unit's declarations of it share this. */
typedef struct gs_clc_routine {
    bool is_kernel, is_reachable;
    bool is_defined_twice; /* as an inline function may be */
    struct gs_clc_function *definition;
    unsigned needs;
    gs_provenance result;
    bool has_effects; /* these two are for scheduling.c */
    unsigned effects;
    bool has_writes; /* and these for versioning.c */
    unsigned writes;
    bool has_dependence, has_accesses; /* these four are for repetition.c */
    uint64_t access_dependence, result_dependence;
    uint64_t private_bytes; /* that checks keep in memory */
    bool has_callees_bytes; /* `private_bytes` already includes its callees' */
    GS_VECTOR(struct gs_clc_routine *) callees;
    GS_VECTOR(gs_clc_call) calls; /* the calls to it */
} gs_clc_routine;

typedef struct {
    gs_string_map routines; /* by clang's USR */
    gs_text manifest;
    gs_string_map places, variables;
    uint32_t kernel_count, place_count, variable_count, site_count;
    uint32_t copied_bytes;       /* of loops */
    gs_clc_strings kernel_names; /* in the manifest's order */
    gs_suppressions suppressions;
    bool turns_pointers_into_numbers;
    unsigned measured_spaces; /* a bit for each gs_clc_space in which an address becomes a number that is kept */
} gs_clc_program;

typedef struct {
    gs_bytes prepared;
    gs_clc_lines lines;
    gs_clc_strings source_lines;
    bool is_renumbered; /* by #line */
    gs_edits edits;
    GS_VECTOR(CXCursor) variables; /* outside functions */
    size_t most_entries;           /* in the gs_clc_launch of one of its kernels */
} gs_clc_unit;

/* One declaration or definition. */
typedef struct gs_clc_function {
    gs_clc_program *program;
    gs_clc_unit *unit;
    const char *name;
    gs_clc_node *node, *body;
    gs_clc_routine *routine;                              /* NULL if no unit defines it */
    gs_string_map variables;                              /* see survey.h */
    GS_VECTOR(struct gs_clc_variable *) declared, listed; /* all variables, and those of object_lists.h */
    uint32_t shadow_count;                                /* gpusan_b0 and so on; the parameters' come first */
    uint32_t lookup_count; /* gpusan_lost0 and so on: bounds that only lost pointers get */
} gs_clc_function;

/* Returns NULL for a function that the program does not define. */
gs_clc_routine *gs_routine_of(const gs_clc_program *program, CXCursor declaration);
/* Passes each routine's needs on to its callers. */
void gs_gather_needs(gs_clc_program *program);
/* With every call inlined. */
uint64_t gs_private_bytes(gs_clc_routine *routine);

/* An expression for the gpusan_state of an access or a call. */
const char *gs_state_at(const gs_clc_node *site);
/* The last two arguments of every check: the site, which this adds to the manifest, and the state. */
const char *gs_site_arguments(gs_clc_function *function, const gs_clc_node *node, gs_access access);
uint32_t gs_variable_index(gs_clc_program *program, const char *name);

gs_space gs_reported_space(gs_clc_space space);
const char *gs_text_of(const gs_clc_function *function, const gs_clc_node *node);
const char *gs_name_of_callee(const gs_clc_function *function, const gs_clc_node *call);
#endif
