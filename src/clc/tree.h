/* tree.h: a function's syntax tree, with the distinctions that libclang leaves to the text. */
#ifndef GS_CLC_TREE_H
#define GS_CLC_TREE_H
#include "clc/libclang.h"

typedef enum {
    GS_NODE_OTHER,
    GS_NODE_FUNCTION,
    GS_NODE_PARAMETER,
    GS_NODE_DECLARATION, /* of a variable */
    GS_NODE_BLOCK,
    GS_NODE_RETURN,
    GS_NODE_ASSEMBLY,
    GS_NODE_NAME,
    GS_NODE_INTEGER,
    GS_NODE_PARENTHESES,
    GS_NODE_IMPLICIT, /* a conversion, or the reading of an lvalue */
    GS_NODE_CAST,
    GS_NODE_LIST,
    GS_NODE_SUBSCRIPT,
    GS_NODE_MEMBER,
    GS_NODE_LANES, /* of a vector: v.xy */
    GS_NODE_DEREFERENCE,
    GS_NODE_ADDRESS,
    GS_NODE_STEP, /* ++ and -- */
    GS_NODE_ASSIGNMENT,
    GS_NODE_UPDATE, /* += and its like */
    GS_NODE_SUM,
    GS_NODE_DIFFERENCE,
    GS_NODE_COMMA,
    GS_NODE_CHOICE,
    GS_NODE_CALL,
    GS_NODE_SIZEOF,
} gs_node_kind;

/* clang's numbers for them. */
typedef enum { GS_IN_GLOBAL = 1, GS_IN_LOCAL, GS_IN_CONSTANT, GS_IN_PRIVATE, GS_IN_GENERIC } gs_clc_space;

typedef struct gs_clc_node {
    gs_node_kind kind;
    CXCursor cursor;
    CXType type;         /* canonical */
    uint32_t start, end; /* in the text */
    uint32_t depth;
    bool is_array, is_pointer; /* a parameter that is declared as an array is a pointer */
    struct gs_clc_node *parent;
    GS_VECTOR(struct gs_clc_node *) children;
    const char *sign;                  /* of an operator, in the text */
    uint16_t step;                     /* in the proof that is being written, for its latest value */
    uint16_t offset_step, object_step; /* the same, for a pointer */
    uint64_t dependence;               /* see repetition.c */
    const char *sureness; /* see versioning.h: a constant that is 1 in a loop's copy that lacks the site's checks */
    const struct gs_provenance *moved_value, *moved_address; /* see provenance.h */
    const char *destination;                                 /* where a call is to leave the bounds of its result */
} gs_clc_node;

gs_clc_node *gs_clc_make_tree(CXCursor cursor, const char *text);

static inline gs_clc_node *gs_first(const gs_clc_node *node)
{
    return node->children.items[0];
}

static inline gs_clc_node *gs_last(const gs_clc_node *node)
{
    return node->children.items[node->children.count - 1];
}

static inline bool gs_is_of_kind(const gs_clc_node *node, enum CXCursorKind kind)
{
    return gs_clang.getCursorKind(node->cursor) == kind;
}

/* Whether it stores to its first operand. */
static inline bool gs_is_change(const gs_clc_node *node)
{
    return node->kind == GS_NODE_STEP || node->kind == GS_NODE_ASSIGNMENT || node->kind == GS_NODE_UPDATE;
}

static inline bool gs_is_postfix(const gs_clc_node *step)
{
    return step->start == gs_first(step)->start;
}

static inline bool gs_is_logical(const gs_clc_node *node)
{
    return node->sign && node->children.count == 2 &&
           (gs_starts_with(node->sign, "&&") || gs_starts_with(node->sign, "||"));
}

/* Goes down through parentheses and implicit conversions. */
gs_clc_node *gs_bare(gs_clc_node *node);
/* Goes up through parentheses. */
const gs_clc_node *gs_user_of(const gs_clc_node *node);
/* Of a subscript or a sum, the operand that is not the index, and the one that is. */
gs_clc_node *gs_subscripted(const gs_clc_node *node);
gs_clc_node *gs_index(const gs_clc_node *node);
/* The lvalue that this one is a part of, with no pointer in between; or NULL. */
gs_clc_node *gs_container(const gs_clc_node *node);
/* The lvalue itself if it has no container, or else the outermost. */
const gs_clc_node *gs_outermost(const gs_clc_node *lvalue);
/* The pointer that this lvalue is reached through directly, or NULL. */
gs_clc_node *gs_pointer_to(const gs_clc_node *node);
/* Of a declaration; or NULL. */
gs_clc_node *gs_initialiser(const gs_clc_node *node);

gs_clc_space gs_space_of(CXType type);
const char *gs_space_keyword(gs_clc_space space);
/* For a node that is a pointer. */
CXType gs_pointee(const gs_clc_node *node);
gs_clc_space gs_pointee_space(const gs_clc_node *node);

static inline bool gs_is_image(const gs_clc_node *node)
{
    return node->type.kind >= CXType_OCLImage1dRO && node->type.kind <= CXType_OCLImage3dRW;
}

static inline bool gs_is_sampler(const gs_clc_node *node)
{
    return node->type.kind == CXType_OCLSampler;
}

static inline bool gs_has_bounds(const gs_clc_node *node)
{
    return node->is_pointer || gs_is_image(node) || gs_is_sampler(node);
}

typedef struct {
    uint8_t bits;
    bool is_signed;
} gs_clc_integer;

/* Gives no bits for a type that is no integer, or is bool or an enumeration. */
gs_clc_integer gs_integer_type_of(CXType type);

static inline bool gs_is_integer(CXType type)
{
    return gs_integer_type_of(type).bits != 0;
}

/* Also for a vector. */
bool gs_is_floating(const gs_clc_node *node);

bool gs_evaluate(CXCursor expression, long long *value);
#endif
