/* zones.h: a context's tagged objects, with the red zones that the allocator left around them.
 *
 * Zones are filled only when a guarded launch comes, so other programs pay nothing for them. A queued check keeps
 * its objects' memory from being unmapped or reused. Valid when zeroed. Not thread-safe. */
#ifndef GS_CUDA_GUARD_ZONES_H
#define GS_CUDA_GUARD_ZONES_H
#include "base/ranges.h"
#include "cuda/allocator/tagged_allocator.h"
#include "cuda/context/context.h"
#include "cuda/guard/stream_history.h"
#include "cuda/objects/objects.h"

typedef enum { GS_BEFORE, GS_AFTER, GS_ZONE_SIDES } gs_zone_side;
typedef enum { GS_ZONES_NONE, GS_ZONES_UNFILLED, GS_ZONES_FILLING, GS_ZONES_FILLED } gs_zones_state;

typedef struct gs_zoned {
    gs_range range; /* first, so that a gs_range pointer can be cast to this struct */
    gs_placement placement;
    gs_stack_id allocated, freed;
    bool is_trap;  /* a freed object that a launch was given; its own bytes are the zone */
    bool is_gone;  /* removed, but kept until no check holds it */
    uint8_t state; /* gs_zones_state */
    uint32_t holders, last_ticket;
    uint32_t fill_batch, fill_ticket, fill_tasks[GS_ZONE_SIDES];
    uint64_t compared_at; /* the context's count of covered launches when it was last queued for a check */
    uint64_t clean_at;    /* its count of cleared launches when such a check was last judged */
    TAILQ_ENTRY(gs_zoned) queue;
} gs_zoned;

typedef TAILQ_HEAD(gs_zoned_queue, gs_zoned) gs_zoned_queue;
enum { GS_TRAPS = 8, GS_PLAIN_PAGES = 2048 };

typedef struct {
    gs_ranges objects;
    gs_zoned_queue unfilled;
    gs_zoned_queue filled; /* or filling; the one that was compared longest ago comes first */
    gs_zoned_queue gone;
    gs_zoned *traps[GS_TRAPS];
    uint32_t next_trap;
    /* A hash cache of pages that lie wholly inside a live object with no zones, such as a pool. A pointer into one
     * needs no search. */
    uint64_t plain_pages[GS_PLAIN_PAGES];
} gs_zones;

typedef struct {
    uint64_t address;
    uint32_t size_bytes;
} gs_zone;

bool gs_zones_add(gs_zones *zones, const gs_object *object, gs_placement placement);
gs_zoned *gs_zones_find(const gs_zones *zones, uint64_t base);
void gs_zones_remove(gs_zones *zones, gs_zoned *object);
/* Gives the allocator back the memory of removed objects that no check holds. Returns whether there were any. */
bool gs_zones_give_back(gs_zones *zones, gs_mappings *heap);
/* For when the context is gone. */
void gs_zones_release(gs_zones *zones);

gs_zone gs_zone_of(const gs_zoned *object, gs_zone_side side);
/* Moves it to the back of the queue for that state. */
void gs_zones_set_state(gs_zones *zones, gs_zoned *object, gs_zones_state state);

/* Notes the objects that a launch's arguments point to. A freed one is unmapped or made a trap, if that can be done,
 * so that its use shows. */
void gs_zones_note_arguments(gs_zones *zones, gs_context *context, void *const *parameters, void *const *extra,
                             gs_noted_launch *launch);
#endif
