/* objects.h: every allocation that the program can give to a kernel, and the most recently freed ones.
 * Thread-safe. Objects are copied out, because another thread may free one at any time. */
#ifndef GS_CUDA_OBJECTS_OBJECTS_H
#define GS_CUDA_OBJECTS_OBJECTS_H
#include "base/text.h"
#include "cuda/objects/live_map.h"
#include "runtime/stacks.h"

enum { GS_FREED_HISTORY = 1 << 16 };

typedef enum {
    GS_OBJECT_TAGGED,
    GS_OBJECT_PADDED, /* cuMemAlloc's, when it cannot be tagged */
    GS_OBJECT_PITCHED,
    GS_OBJECT_MANAGED,
    GS_OBJECT_PINNED,
    GS_OBJECT_STREAM_ORDERED,
    GS_OBJECT_GRAPH, /* allocated by a graph's launch */
    GS_OBJECT_REGISTERED,
    GS_OBJECT_MAPPED,   /* by the program itself, in one of its reservations */
    GS_OBJECT_IMPORTED, /* from another process or API */
    GS_OBJECT_BORROWED, /* another process's tagged memory */
    GS_OBJECT_VARIABLE,
} gs_object_kind;

/* Whose pool a suballocation came from. */
typedef enum { GS_NO_POOL, GS_NVTX_POOL, GS_TORCH_POOL, GS_CUPY_POOL, GS_POOL_KINDS } gs_pool_kind;

typedef struct {
    uint64_t base, size_bytes;
    uint64_t serial; /* tells apart objects that had the same address */
    struct gs_context *context;
    union {
        struct gs_mapping *mapping; /* of a tagged object */
        /* the module or resource of a variable or an imported object; the pool of a stream-ordered one; or NULL */
        const void *owner;
    };
    gs_stack_id allocated, freed;
    uint32_t freed_date; /* the latest launch's number when it was freed; see serials.h */
    uint32_t generation; /* tells apart the blocks of a pool that had the same address */
    gs_object_kind kind;
    uint16_t padding_bytes;
    uint8_t pool; /* a gs_pool_kind */
    bool is_freed;
    bool is_held;           /* freed, but its addresses cannot be handed out again yet */
    bool was_reset;         /* freed along with its context */
    bool is_given_up;       /* the program has asked to free it, but that has not happened yet */
    bool wants_sync_memops; /* CU_POINTER_ATTRIBUTE_SYNC_MEMOPS */
} gs_object;

static inline bool gs_object_holds(const gs_object *object, uint64_t address)
{
    return address - object->base < object->size_bytes;
}

/* Whether the address lies in the padding after this object. */
static inline bool gs_object_pads(const gs_object *object, uint64_t address)
{
    return address - (object->base + object->size_bytes) < object->padding_bytes;
}

static inline bool gs_is_freed_in_streams(const gs_object *object)
{
    return object->kind == GS_OBJECT_STREAM_ORDERED || object->kind == GS_OBJECT_GRAPH;
}

/* Told when a live object has come or gone. The objects are locked. */
typedef void gs_object_observer(const gs_object *object, bool has_come);
/* Ends with NULL. The top layer fills it in when gpusan is linked, since another library's constructor may allocate
 * before any of gpusan's has run. */
extern gs_object_observer *const gs_object_observers[];

/* Whatever the new object overlaps is out of date, and is forgotten. Returns false if memory runs out. */
bool gs_objects_add(gs_object object);
/* Changes an object's flags to those of this copy, except is_freed. */
void gs_objects_update(const gs_object *object);
/* Moves a live object to the history, with this copy's flags. Returns false if it is no longer live. */
bool gs_objects_retire(const gs_object *object, gs_stack_id freed);
/* The same, for an object that queued kernels may still use. Call gs_objects_end_in_stream once they have ended. */
bool gs_objects_retire_in_stream(const gs_object *object, gs_stack_id freed);
void gs_objects_end_in_stream(const gs_object *object);
void gs_objects_forget(const gs_object *object);
void gs_objects_forget_range(uint64_t base, uint64_t size_bytes);
/* `owner` may also be the context of unnamed variables. */
void gs_objects_forget_owned(const void *owner);

/* A variable that nothing names is no object, since it would only blur its neighbours' bounds. It is just put into the
 * live maps. The first of these returns false if it has been called for this module and context before. */
bool gs_objects_begin_unnamed(const void *module, const struct gs_context *context);
void gs_objects_add_unnamed(const void *module, const struct gs_context *context, uint64_t base, uint64_t size_bytes);

/* The live object that holds the address, the last that starts at or below it, and the first that starts above. */
bool gs_objects_find(uint64_t address, gs_object *object);
bool gs_objects_at_or_below(uint64_t address, gs_object *object);
bool gs_objects_above(uint64_t address, gs_object *object);
bool gs_objects_find_freed(uint64_t address, gs_object *object);
/* Finds the object that a launch got these bounds from, if its address has been handed out again since. */
bool gs_objects_find_replaced(const gs_bounds *bounds, uint32_t launch_serial, gs_object *object);
/* Finds a freed object at the address, but only if the address cannot have been reused without gpusan seeing it. */
bool gs_objects_find_surely_freed(uint64_t address, gs_object *object);

/* Appends each gs_object that is neither tagged nor a variable, in order of address: from the last that starts at or
 * below `start`, to the last that starts below `end`. Freed ones are among them, and if the first is freed, the last
 * live one before it is too. */
void gs_objects_list_untagged(uint64_t start, uint64_t end, gs_text *objects);
/* Whether there has ever been such an object. Takes no lock. */
bool gs_objects_include_untagged(void);

/* Registrations that abut can be used as one array, and so can all that is mapped in a run of reservations. Gives
 * the start and end of the whole array that `object` is part of. */
void gs_objects_extent(const gs_object *object, uint64_t *start, uint64_t *end);

/* Gives the map this much room and all live objects, and keeps it up to date from now on. Returns whether all fit. */
bool gs_objects_fill_map(gs_live_map *map, size_t capacity_bytes);
void gs_objects_leave_map(gs_live_map *map);
/* For when kernels are known to have memory that is no object. From then on, a faulty access goes ahead wherever such
 * memory could lie. */
void gs_objects_admit_unseen(void);
/* Whether any map wants room. Takes no lock. */
bool gs_objects_crowd_maps(void);

/* Grows whenever an object is added or removed. Bounds looked up after reading it stay valid until it changes. */
uint64_t gs_objects_version(void);
/* The serial of the newest object. */
uint64_t gs_objects_last_serial(void);
/* False if no object has ever been near the address, nor ended at it. Takes no lock. */
bool gs_objects_may_hold(uint64_t address);
/* No object has ever started below this. */
uint64_t gs_objects_lowest(void);
#endif
