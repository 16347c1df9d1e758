/* kernels.h: one of the program's kernels in one context, with its twins. Thread-safe. */
#ifndef GS_CUDA_KERNELS_KERNELS_H
#define GS_CUDA_KERNELS_KERNELS_H
#include "cuda/context/waiters.h"
#include "cuda/kernels/twin.h"
#include "runtime/striped_lock.h"

enum { GS_MAX_VARIANTS = 12 };

typedef struct {
    gs_variant variant;
    gs_loaded_twin *twin;
    gs_twin_draft *draft; /* kept until a launch needs the twin, and no waiter prevents its loading */
    gs_skip_reason *skip; /* why there is neither, or why the twin must not run */
} gs_variant_entry;

typedef struct gs_proofs gs_proofs;
typedef struct gs_stand_ins gs_stand_ins;

/* What every launch reads comes first, up to the first variant. */
typedef struct {
    gs_context *context;
    gs_function *function;
    CUfunction original;
    unsigned settings_version;
    gs_resources resources; /* these three are the original's */
    uint32_t max_dynamic_shared_bytes;
    bool has_shared_memory_mode;
    gs_loaded_twin *outline; /* of the usual twin, or NULL */
    gs_proofs *proofs;       /* from its first launch on */
    atomic_bool was_launched;
    uint32_t variant_count;
    gs_variant_entry variants[GS_MAX_VARIANTS];
    gs_loaded_twin *old_outline;         /* the outline, once the driver has refused that twin's PTX */
    uint64_t compiling_ns;               /* a guess at the time to compile that twin, if it has had an outline */
    _Atomic uint64_t deferred_ns;        /* the same while that is put off; else 0 */
    gs_stand_ins *stand_ins;             /* or NULL */
    bool has_full_stand_in;              /* one that needs no proof */
    atomic_uint launches_with_full_twin; /* only the first few are counted */
    atomic_bool obstacle_is_noted;
    atomic_bool is_unprepared, preparing_is_put_off; /* see gs_kernels_load_ahead */
    atomic_bool unseen_memory_is_noted, coarse_variant_is_noted;
    gs_striped_lock lock;
} gs_kernel;

/* Whether a user would notice the wait for each of its twins. */
static inline bool gs_kernel_is_large(const gs_kernel *kernel)
{
    enum { NOTICEABLE_NS = 100000000 };
    return kernel->compiling_ns >= NOTICEABLE_NS;
}

/* Reads the original's resources and attributes, unless they are up to date. The kernel must be locked. */
bool gs_kernel_read_original(gs_kernel *kernel, void *handle, bool is_kernel_handle);
/* Follows gs_kernel_lock. */
void gs_kernel_unlock(gs_kernel *kernel);

/* Builds the twin if need be, and gives it the original's present attributes. It lives as long as the kernel. On
 * failure, returns NULL and gives the reason. The kernel must be locked. */
gs_loaded_twin *gs_kernel_twin(gs_kernel *kernel, gs_variant variant, gs_skip_reason *skip);
/* The same for the default variant, whose plan every launch needs first. This one may be unfit to run, or only an
 * outline. If it becomes the kernel's old_outline, the launch must start again. */
gs_loaded_twin *gs_kernel_usual_twin(gs_kernel *kernel, CUstream stream, gs_skip_reason *skip);
/* That of the usual twin, while it is deferred. The kernel must be locked. */
gs_twin_draft *gs_kernel_deferred_draft(gs_kernel *kernel);
/* Returns NULL unless it is loaded already. */
gs_loaded_twin *gs_kernel_loaded_twin(gs_kernel *kernel, gs_variant variant);

/* Gives a twin the original's present attributes. Returns false if it cannot take them. */
bool gs_kernel_mirror_settings(gs_kernel *kernel, gs_loaded_twin *twin);

/* A compact twin takes no more registers or shared memory than its original, and so fits wherever that does. Every twin
 * of a kernel that polls is built so. ptxas gives no fewer than 24 registers, so one may still turn out larger. */
gs_variant gs_kernel_compact_variant(const gs_kernel *kernel, gs_variant variant);
bool gs_kernel_is_compact(const gs_kernel *kernel, const gs_loaded_twin *twin);
/* Whether any kernel of the context that gpusan has seen may be register-bound, as one that it has not read may. */
bool gs_kernels_are_register_bound(const gs_context *context);
void gs_kernels_note_unread(gs_context *context);

/* Call the first when a launch got all that it needed, and the second when a waiter kept something from being
 * loaded. */
void gs_kernel_note_launch(gs_kernel *kernel);
void gs_kernel_note_setback(gs_kernel *kernel);

/* What kernel_table.h does to each kernel. Only the first needs it locked; it returns whether there will be a twin. */
bool gs_kernel_preload_twin(gs_kernel *kernel);
void gs_kernel_expect_crowd(gs_kernel *kernel);
void gs_kernel_prepare(gs_kernel *kernel);
void gs_kernel_put_off_preparing(gs_kernel *kernel);
void gs_kernel_load_deferred(gs_kernel *kernel);
/* Its twin is then compiled only if a launch needs it. The kernel must be locked for writing. */
void gs_kernel_count_as_prepared(gs_kernel *kernel);
/* `context` is as for gs_twin_release. */
void gs_kernel_release_twins(gs_kernel *kernel, gs_context *context);
#endif
