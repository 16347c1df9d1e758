/* source.h: a program's memory traffic as a simulator wants it: items in host order, and inside a kernel any resident
 * warp's next record on demand. A trace file is one source, and a generator is another. */
#ifndef GS_TRACE_SOURCE_H
#define GS_TRACE_SOURCE_H
#include "base/problem.h"
#include "trace/trace.h"

typedef struct gs_source gs_source;

typedef struct {
    uint64_t index; /* in the grid */
} gs_source_block;

struct gs_source {
    /* Returns false at the end. Gives no runs, and an item's bytes hold until the next call of any of these.
     * After GS_TRACE_KERNEL, open and close either all of its blocks or none; GS_TRACE_KERNEL_END follows. */
    bool (*next_item)(gs_source *source, gs_trace_item *item);
    /* Returns NULL if the kernel has no more. */
    gs_source_block *(*open_block)(gs_source *source);
    /* Returns false at the warp's end. */
    bool (*next_record)(gs_source *source, gs_source_block *block, unsigned warp, gs_trace_record *record);
    /* Each of its warps must have come to its end. */
    void (*close_block)(gs_source *source, gs_source_block *block);
    /* Also frees the blocks that are still open. */
    void (*destroy)(gs_source *source);

    bool failed; /* from then on, everything is at its end */
    gs_problem problem;
};

/* Borrows the file, which must be seekable. Returns NULL if memory runs out. */
gs_source *gs_trace_open(int file);
#endif
