/* edits.h: changes to a text, given in any order. Of two around one node, the earlier is the outer. */
#ifndef GS_CLC_EDITS_H
#define GS_CLC_EDITS_H
#include "clc/tree.h"

typedef struct gs_edit gs_edit;
typedef GS_VECTOR(gs_edit) gs_edits;

void gs_edit_wrap(gs_edits *edits, const gs_clc_node *node, const char *before, const char *after);
/* The same, but inside all that gs_edit_wrap puts around that node. */
void gs_edit_wrap_closely(gs_edits *edits, const gs_clc_node *node, const char *before, const char *after);
/* Replaces a stretch of the node's own text, which may be empty. */
void gs_edit_replace(gs_edits *edits, const gs_clc_node *node, uint32_t start, uint32_t end, const char *text);
/* Adds to a call's arguments. Only these edits show in copies, which would not compile without them. */
void gs_edit_add_arguments(gs_edits *edits, const gs_clc_node *call, const char *text);

/* Makes "{ HEAD before LOOP between LOOP } }" of a statement. HEAD is its text from `head` to `repeated`, and LOOP is
 * `lead` and the rest of its text. Both have all their edits. */
typedef struct {
    uint32_t start, head, repeated, end;
    const char *before, *lead, *between;
} gs_repetition_edit;
void gs_edit_repeat(gs_edits *edits, const gs_clc_node *node, gs_repetition_edit repetition);

/* Stands for a copy of the node, in the text of an edit. It is for operands that are not evaluated. */
const char *gs_edit_copy_of(const gs_clc_node *node);
const char *gs_type_of_pointer(const gs_clc_node *pointer);

void gs_edits_apply(gs_edits *edits, const char *text, gs_text *out);
#endif
