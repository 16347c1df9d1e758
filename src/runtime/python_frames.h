/* python_frames.h: the calling thread's Python stack, for CPython 3.10 to 3.15. Needs no GIL, since a thread's own
 * frames cannot change while it is here. Any other Python is named in the summary. Thread-safe. */
#ifndef GS_RUNTIME_PYTHON_FRAMES_H
#define GS_RUNTIME_PYTHON_FRAMES_H
#include "events/event.h"

enum { GS_MAX_PYTHON_STACKS = 1 << 16 };

/* Equal stacks have equal numbers. 0 is no stack, which is also what new stacks get once there are too many. */
uint32_t gs_python_own_stack(void);

/* A table with no lock keeps a stack's number in the lowest bits of its key's hash, so that one word has both. */
static inline uint64_t gs_python_stack_entry(uint64_t hash, uint32_t number)
{
    return hash - hash % GS_MAX_PYTHON_STACKS + number;
}

/* Returns false, and leaves `number` alone, if the entry is another key's. */
static inline bool gs_python_stack_in_entry(uint64_t entry, uint64_t hash, uint32_t *number)
{
    if ((entry ^ hash) >= GS_MAX_PYTHON_STACKS)
        return false;
    *number = entry % GS_MAX_PYTHON_STACKS;
    return true;
}

/* The stacks that led to the work that a thread does in a backward pass. Each is from gs_python_own_stack. */
typedef struct {
    uint32_t forward, backward;
} gs_stack_origin;

/* The calling thread's, which it may change. */
gs_stack_origin *gs_python_origin(void);
/* The thread's own stack together with its origin. */
uint32_t gs_python_stack_capture(void);

/* The stack's frames of one role. They live as long as the process. */
gs_device_stack gs_python_stack(uint32_t number, gs_frame_role role);

/* An address in the interpreter's own code, or 0. */
uintptr_t gs_python_interpreter(void);
#endif
