/* heads.h: the hidden parameters of functions, and the declarations at the top of their bodies. */
#ifndef GS_CLC_HEADS_H
#define GS_CLC_HEADS_H
#include "clc/program.h"

bool gs_is_kernel(CXCursor declaration, const char *text);

/* For a function with a routine, once all bodies are rewritten and their needs gathered. A kernel's definition gets
 * the next entry in the manifest. */
void gs_rewrite_head(gs_clc_function *function);
#endif
