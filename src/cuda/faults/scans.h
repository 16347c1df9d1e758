/* scans.h: looks at arrays of integers or pointers in device memory, in the order of a stream, with no wait. A small
 * kernel sends the values of interest to the host, where a reader gets them from gs_faults_drain. Thread-safe.
 *
 * What the reader must know travels with the kernel and comes back with the values. So the host keeps nothing for a
 * scan, and one that is captured runs at each launch of its graph. */
#ifndef GS_CUDA_FAULTS_SCANS_H
#define GS_CUDA_FAULTS_SCANS_H
#include "cuda/context/context.h"

enum { GS_SCAN_NOTE_BYTES = 248, GS_SCAN_MOST_WORDS = 32768, GS_SCAN_MOST_BATCHES = 65535 };

/* Gets up to 32 neighbouring values, and the first one's index in the array. It runs on any thread. It may look up
 * objects and send errors, but must not call the driver. `bytes` are aligned as a pointer is. */
typedef void gs_scan_reader(const void *bytes, uint64_t first_index, const int64_t *values, size_t count);

typedef struct {
    gs_scan_reader *read;
    char bytes[GS_SCAN_NOTE_BYTES];
} gs_scan_note;

/* Signed integers that choose places in an object. In batch b, value v chooses the offset
 * start + v * step + b * batch_step, which must lie from 0 to `last`. The kernel has this layout. */
typedef struct {
    uint64_t array, width_bytes;  /* 4 or 8 */
    uint64_t count, batch_stride; /* of one batch, and in values */
    int64_t start, step, batch_step;
    uint64_t last;
    int64_t lowest_used; /* lower values are padding, and choose nothing */
} gs_index_rule;

/* One for all the scans of a call. It starts as 0. */
typedef uint32_t gs_scan_ticket;

/* The array must lie in a live object, and be aligned. These two return NULL, or why there is no scan.
 * The first gives the reader all of `count` 8-byte words, which are at most GS_SCAN_MOST_WORDS. */
const char *gs_scan_fetch(gs_scan_ticket *ticket, CUstream stream, uint64_t array, uint64_t count,
                          const gs_scan_note *note);
/* Gives the reader one value that breaks the rule, if there is any. A ticket gets at most one such answer. */
const char *gs_scan_indices(gs_scan_ticket *ticket, CUstream stream, const gs_index_rule *rule, uint32_t batches,
                            const gs_scan_note *note);
/* A ticket's answers are held back until this. They are dropped if the call was not accepted. */
void gs_scan_conclude(gs_scan_ticket ticket, bool was_accepted);

/* Whether a graph's node runs the kernel of scans. */
bool gs_is_scan_kernel(CUfunction function);

/* Makes no driver call, and costs two reads if nothing has arrived. */
void gs_scans_drain(gs_context *context);
/* For when the context is gone. */
void gs_scans_drop_context(gs_context *context);
#endif
