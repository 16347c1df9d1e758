/* objects.h: the records of buffers, images and SVM blocks.
 *
 * A record outlives its object for as long as anything refers to it. The object's storage, red zones included, stays
 * until the last pin goes: the program has one while the object is alive, and so has all work on it. */
#ifndef GS_OPENCL_OBJECTS_OBJECTS_H
#define GS_OPENCL_OBJECTS_OBJECTS_H
#include "base/ranges.h"
#include "opencl/objects/contexts.h"
#include "opencl/programs/signatures.h"
#include "runtime/stacks.h"

typedef enum { GS_CL_BUFFER, GS_CL_HOST_BUFFER, GS_CL_SUB_BUFFER, GS_CL_IMAGE, GS_CL_SVM, GS_CL_REPORT } gs_cl_kind;

/* The launch that is blamed for whatever is next found in an object's zones. */
typedef struct {
    const gs_cl_signature *kernel;
    const gs_cl_signature *rival; /* another kernel that may have done it, or NULL */
    gs_stack_id stack;
    uint32_t argument, second_argument; /* from 1; 0 if there is none */
    bool is_writer;
    bool has_many_rivals;
} gs_cl_suspect;

/* Replaces the stack of a launch that the user has excluded from checking. Its zones are still compared, so that what
 * it writes there is not blamed on another launch. */
#define GS_CL_LEFT_OUT UINT32_MAX

static inline void gs_cl_add_rival(gs_cl_suspect *suspect, const gs_cl_signature *kernel)
{
    suspect->has_many_rivals |= suspect->rival && suspect->rival != kernel;
    suspect->rival = kernel;
}

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are grouped by what guards them. */
typedef struct gs_cl_object {
    gs_range extent; /* of an SVM block, with its zones */
    gs_cl_kind kind;
    cl_mem handle;
    gs_cl_context *context;
    struct gs_cl_object *parent; /* whose storage this object shares; pinned */
    size_t origin_bytes;         /* in the parent */
    size_t size_bytes;
    uintptr_t address;  /* of SVM, or of the program's own memory that the object lies in; else 0 */
    cl_mem_flags flags; /* as the program would be told them */
    size_t pixels[3];   /* of an image, along each axis that it has; else 0 */
    bool has_empty_properties;
    bool is_bounce_buffer;
    bool has_zones;
    gs_cl_zones zones;
    gs_stack_id allocated;

    /* Under the lock. */
    unsigned references, pins;
    unsigned program_references;
    unsigned children, sub_buffers; /* `children` also counts images */
    bool is_freed;
    uint64_t freed_on; /* the serial of a queue in which its clEnqueueSVMFree is pending */
    gs_stack_id freed;
    bool was_launched;
    bool is_exposed;         /* see exposure.h */
    uint32_t *sent_counts;   /* for a report buffer: each record's count when it was last sent */
    uint64_t table_version;  /* of a report's copy of the table of live objects */
    bool has_old_records;    /* the next upload of that table empties the report's records */
    cl_event table_write;    /* the last upload of that table, on an out-of-order queue */
    uint32_t place_in_table; /* of an SVM block; 0 if it has none */
    unsigned maps;
    cl_device_id device;   /* the first device that a kernel used it on */
    bool has_roamed;       /* a kernel has used it on another device too */
    bool was_filled;       /* a fill of its zones has been enqueued, on any queue */
    bool is_armed;         /* the zones surely hold the pattern */
    uint64_t armed_on;     /* the serial of an in-order queue whose later commands will find the pattern there */
    cl_event arming;       /* the pattern is there after this event, which waits for no user event; set once */
    bool is_arming_prompt; /* `arming` does not wait for a kernel either */
    bool must_refill;
    bool was_moved; /* by a map or a migration, in which a driver may discard what lies around a sub-buffer */
    gs_cl_suspect suspect;
    gs_cl_suspect unchecked; /* only the rivals are set: kernels that may have written to it with no check after them */
    struct gs_cl_queue *deferred_on;
    struct gs_cl_object *next_deferred;
    struct gs_cl_check *last_check; /* until it is collected */
    struct gs_cl_bounce {
        struct gs_cl_object *buffer; /* pinned */
        cl_mem snapshot;
        cl_event last_use;
        uint64_t last_use_on; /* the serial of an in-order queue, or 0 */
        bool last_use_had_bounce, last_use_may_be_gated;
        bool is_tangled; /* launches before the last may still run, so there is no one event to wait for */
    } bounce;
    size_t place_in_plan; /* its index in the last plan that used it; detects an object passed twice */
    struct gs_cl_object *next_unpinned;
} gs_cl_object;

/* The new record has one pin, and takes over a hold on the context. If memory runs out, this drops that hold and
 * returns NULL. */
gs_cl_object *gs_cl_object_new(gs_cl_kind kind, gs_cl_context *context, size_t size_bytes);
/* These four accept NULL. */
void gs_cl_object_unrefer(gs_cl_object *object);
void gs_cl_object_unrefer_locked(gs_cl_object *object);
void gs_cl_object_unpin(gs_cl_object *object);
void gs_cl_object_unpin_locked(gs_cl_object *object);

/* Frees the storage of objects that have lost their last pin. Must not be called from a driver callback. */
void gs_cl_objects_tidy(void);

/* The object that owns the storage. */
gs_cl_object *gs_cl_owner(gs_cl_object *object);
/* NVIDIA's driver allows sub-buffers of sub-buffers. */
size_t gs_cl_origin_in_owner(const gs_cl_object *object);

/* The total memory for zones, and for bounce buffers, is limited. A claim lasts until the storage is freed. */
bool gs_cl_claim_zones(void);
void gs_cl_unclaim_zones(void);
bool gs_cl_claim_bounce(size_t size_bytes);
void gs_cl_unclaim_bounce(size_t size_bytes);
#endif
