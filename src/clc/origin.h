/* origin.h: follows a pointer back through arithmetic and casts, within one expression, to what it was made from. */
#ifndef GS_CLC_ORIGIN_H
#define GS_CLC_ORIGIN_H
#include "clc/tree.h"

typedef enum {
    GS_FROM_NOWHERE_KNOWN,
    GS_FROM_NULL,
    GS_FROM_VARIABLE, /* the node names a variable, and the pointer points into it */
    GS_FROM_VALUE,    /* the node names a variable, and the pointer is made from its value */
    GS_FROM_RESULT,   /* the node is a choice, a comma, an assignment or a call */
} gs_clc_origin_kind;

typedef struct {
    gs_clc_origin_kind kind;
    gs_clc_node *node;
    gs_clc_space converted_from; /* to the generic space; or 0 */
} gs_clc_origin;

gs_clc_origin gs_origin_of_pointer(gs_clc_node *pointer, const char *text);
gs_clc_origin gs_origin_of_lvalue(gs_clc_node *lvalue);
#endif
