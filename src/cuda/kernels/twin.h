/* twin.h: one checked form of a kernel, loaded into one context. */
#ifndef GS_CUDA_KERNELS_TWIN_H
#define GS_CUDA_KERNELS_TWIN_H
#include "cuda/kernels/clean_launches.h"
#include "cuda/kernels/constant_bank.h"
#include "cuda/kernels/twin_code.h"

enum { GS_REGISTER_UNIT = 8, GS_MAX_REGISTERS = 255 };

/* What one block or thread of a function takes, as the driver states it. */
typedef struct {
    uint32_t max_threads, registers, static_shared_bytes, local_bytes;
} gs_resources;

/* `registers` is rounded up to what a thread is given. Also gives the limit on dynamic shared memory. */
bool gs_read_resources(CUfunction function, gs_resources *resources, uint32_t *max_dynamic_shared_bytes);

typedef struct {
    const char *name;
    gs_bounds *variables; /* one for each of the plan's inputs; set for those that are variables */
    /* The kernel's lock protects these two. */
    uint32_t max_dynamic_shared_bytes;
    unsigned settings_version;
    atomic_bool snapshot_gap_is_sent, blocks_gap_is_sent;
    atomic_bool gaps_are_sent, limits_gap_is_sent, arrays_gap_is_sent, heap_gap_is_sent;
    atomic_bool has_failed;           /* for gs_faults_are_absent */
    bool calls_by_address;            /* see function_addresses.h */
    gs_clean_launches clean_launches; /* of any of the kernel's twins, keyed by this one's plan */
    gs_plan plan;
    gs_variant variant;
    CUmodule module;
    CUfunction function;
    gs_launch_header header; /* all but what differs from launch to launch */
    gs_resources resources;
    gs_constant_bank constants;
    void *lists; /* a copy of those of the plan's that each launch reads, or NULL */
    size_t lists_bytes;
} gs_loaded_twin;

/* A proved launch reads only this much of its usual twin. */
enum { GS_BUSY_TWIN_BYTES = offsetof(gs_loaded_twin, plan.gaps) };

/* A twin that has been rewritten, but not loaded. Valid when zeroed. */
typedef struct {
    gs_variant variant;
    gs_twin_code code;
    gs_plan plan;
} gs_twin_draft;

/* Neither of these waits for a running kernel, and any thread may call them. The second also takes the machine code
 * from the cache, or compiles it if `may_compile`. */
bool gs_twin_draft_make(const gs_context *context, gs_function *original, gs_variant variant, gs_twin_draft *draft,
                        gs_skip_reason *skip);
bool gs_twin_draft_ahead(const gs_context *context, gs_function *original, gs_variant variant, bool may_compile,
                         gs_twin_draft *draft);
/* Loads it into the current context, and empties the draft. That waits for the device, so waiters must be excluded.
 * A draft with no code is rewritten first. Returns NULL with the reason in `skip`. */
gs_loaded_twin *gs_twin_load(gs_context *context, gs_function *original, gs_twin_draft *draft, gs_skip_reason *skip);
void gs_twin_draft_release(gs_twin_draft *draft);
/* An outline has a twin's plan and variables, but no code. That is all that a proved launch needs. It takes the draft's
 * plan. Waiters must be excluded. Returns NULL if the plan needs more. */
gs_loaded_twin *gs_twin_outline(gs_context *context, const gs_function *original, gs_twin_draft *draft);

/* Reports the twin's last faults and frees it. `context` is NULL if it was destroyed, and the module with it. */
void gs_twin_release(gs_loaded_twin *twin, gs_context *context);
#endif
