/* task.h: what all steps of the rewriter's one task share. It is a process of its own, so nothing is ever freed, and
 * a step that cannot go on ends the task. */
#ifndef GS_CLC_TASK_H
#define GS_CLC_TASK_H
#include <string.h>

#include "base/arena.h"
#include "base/message.h"
#include "base/text.h"

extern gs_arena gs_clc_arena;

#define GS_CLC_FORMAT(...) gs_arena_printf(&gs_clc_arena, __VA_ARGS__)
#define GS_CLC_PUSH(vector) GS_PUSH(&gs_clc_arena, vector)

typedef GS_VECTOR(const char *) gs_clc_strings;

static inline char *gs_clc_copy(const char *start, size_t length)
{
    return gs_arena_strndup(&gs_clc_arena, start, length);
}

/* The length of the identifier or number that starts here, or 0. */
size_t gs_clc_word_length(const char *text);

/* Moves a text into the arena. */
gs_bytes gs_clc_keep(gs_text *text);

/* Returns the reply: the task's, or its refusal. */
gs_bytes gs_clc_perform(gs_bytes (*task)(gs_bytes request), gs_bytes request);
/* The reason is a clause about the kernel: "its program ...". `advice` may be NULL. */
_Noreturn void gs_clc_refuse(const char *advice, const char *format, ...) __attribute__((format(printf, 2, 3)));
#endif
