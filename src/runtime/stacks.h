/* stacks.h: host call stacks, cheap enough to take at every launch. Thread-safe, and leaves errno alone. */
#ifndef GS_RUNTIME_STACKS_H
#define GS_RUNTIME_STACKS_H
#include "base/arena.h"
#include "base/text.h"
#include "events/event.h"

/* Equal stacks have equal ids. 0 is no stack, which is also what new stacks get once the depot is full. */
typedef uint32_t gs_stack_id;

gs_stack_id gs_stack_capture(void);
/* The id has only 16 bits, even under Python. OpenCL's kernels have room for no more. */
gs_stack_id gs_stack_capture_short(void);
/* Under Python, this takes only the Python frames, which is quicker. */
gs_stack_id gs_stack_capture_briefly(void);

/* Names each frame's module, and leaves out the preloaded library's own frames. Python's frames replace those of the
 * interpreter. The result lives in the arena. */
gs_host_stack gs_stack_resolve(gs_stack_id id, gs_arena *arena);

/* A stack as bytes, and the id that another process gives to those; or 0. */
bool gs_stack_export(gs_stack_id id, gs_text *bytes);
gs_stack_id gs_stack_import(gs_text *bytes);
bool gs_stack_is_imported(gs_stack_id id);
#endif
