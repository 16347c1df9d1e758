/* survey.h: the first pass. It finds each function's variables, how they change, and the calls between functions. */
#ifndef GS_CLC_SURVEY_H
#define GS_CLC_SURVEY_H
#include "clc/program.h"

typedef struct gs_clc_variable {
    gs_clc_function *function;
    gs_clc_node *declaration;
    size_t position; /* of a parameter, from 1; else 0 */
    size_t changes;  /* places that change it, or may */
    bool may_change_unseen, is_used;
    bool is_unsequenced;          /* it changes inside an expression that also names it elsewhere */
    bool is_addressed;            /* these three are from provenance.h */
    gs_provenance value, pointee; /* the latter for a kernel's parameter */
    size_t place_in_list;         /* from 1; see object_lists.h */
    const char *shadow;           /* see bounds.h */
    bool is_kept_in_memory;       /* by a check that takes its address */
    bool has_room;                /* see room.h */
    long long room_bytes;
    uint64_t dependence; /* see repetition.c */
} gs_clc_variable;

/* For a definition, once every routine is known. */
void gs_survey(gs_clc_function *function);
/* For each kernel, once all functions are surveyed. */
void gs_mark_reachable(gs_clc_routine *routine);

/* What a declaration declares, or a name names, perhaps in parentheses. NULL unless that is one of the function's. */
gs_clc_variable *gs_variable_of(const gs_clc_function *function, const gs_clc_node *node);
/* Whether it is an integer, bool or pointer whose value at each place follows from the text before. Accepts NULL. */
bool gs_is_followed(const gs_clc_variable *variable);
#endif
