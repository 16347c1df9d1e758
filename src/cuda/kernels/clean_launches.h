/* clean_launches.h: the launches of one kernel that a twin has run to their end with no check failing. If the kernel
 * repeats exactly (plan/repetition.h), another launch with the same key needs no checks.
 *
 * Thread-safe, with no lock: a thread that finds another here just runs the twin. */
#ifndef GS_CUDA_KERNELS_CLEAN_LAUNCHES_H
#define GS_CUDA_KERNELS_CLEAN_LAUNCHES_H
#include "cuda/context/context.h"

/* Valid when zeroed. */
typedef struct {
    atomic_flag is_in_use;
    uint64_t *slots;
    uint32_t slot_words, slot_count; /* slots are as wide as the longest key so far needs */
    uint64_t last_serial;
    int32_t debt; /* for events, which launches pay off */
} gs_clean_launches;

/* Names a launch that is not yet known to be clean. All zero if it will not be remembered. */
typedef struct {
    gs_clean_launches *memory;
    uint64_t hash, serial;
    bool deserves_event;
} gs_launch_ticket;

/* Whether such a launch has finished clean. No key of the kernel is the start of another. A hit allocates nothing, and
 * makes no driver call. `patient` is the stream of a launch that is worth a short wait for the answer, or NULL. */
bool gs_clean_launches_recall(gs_clean_launches *memory, const gs_context *context, uint64_t hash, const uint64_t *key,
                              size_t key_words, const CUstream *patient, gs_launch_ticket *ticket);
/* Call once a twin has been launched for the ticket, in the current context. The flag is that twin's, and must
 * last as long as the memory is used. */
void gs_clean_launches_follow(gs_launch_ticket ticket, const gs_context *context, const atomic_bool *has_failed,
                              CUstream stream);
/* `context` is NULL if it is gone. */
void gs_clean_launches_release(gs_clean_launches *memory, const gs_context *context);
#endif
