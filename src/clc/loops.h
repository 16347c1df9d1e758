/* loops.h: the parts of a loop, and the variables that a piece of code changes. */
#ifndef GS_CLC_LOOPS_H
#define GS_CLC_LOOPS_H
#include "clc/survey.h"

typedef struct {
    gs_clc_node *node, *body;
    gs_clc_node *start, *condition, *advance; /* each may be NULL */
    bool tests_first;                         /* it is no `do` loop */
    uint32_t head;                            /* in the text, after `do` or the opening parenthesis */
    uint32_t repeated;                        /* and after `start` and its semicolon, if it is a `for` loop */
} gs_clc_loop;

bool gs_is_loop(const gs_clc_node *node);
gs_clc_loop gs_loop_of(const gs_clc_function *function, gs_clc_node *node);
bool gs_has_statement(const gs_clc_node *node, enum CXCursorKind kind);

typedef struct {
    const gs_clc_variable *variable;
    gs_clc_node *node; /* NULL if there are several */
} gs_clc_change;
typedef GS_VECTOR(gs_clc_change) gs_clc_changes;

/* Adds the followed variables that the node changes, if it is not NULL. */
void gs_add_changes(gs_clc_changes *changes, const gs_clc_function *function, gs_clc_node *node);
gs_clc_change *gs_find_change(gs_clc_changes changes, const gs_clc_variable *variable);

/* Whether the node is evaluated exactly once in each round of the loop that another round follows. */
bool gs_is_in_every_round(const gs_clc_loop *loop, const gs_clc_node *node);
#endif
