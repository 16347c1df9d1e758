/* zones.h: where an object's two red zones lie, and how the host reaches them. */
#ifndef GS_OPENCL_ZONES_ZONES_H
#define GS_OPENCL_ZONES_ZONES_H
#include "opencl/driver/chain.h"
#include "runtime/pattern.h"

enum { GS_FRONT, GS_REAR, GS_SIDES };

typedef struct {
    cl_mem whole;          /* a buffer over the object and its zones; NULL for SVM */
    unsigned char *memory; /* the address of those bytes, if they have one */
    bool is_visible;       /* the host may read and write them there while no kernel runs */
    uint64_t offsets[GS_SIDES];
    uint32_t phase;
} gs_cl_zones;

/* Describes the zones of an object that starts `front_bytes` into its memory, and gives it the next pattern phase. */
gs_cl_zones gs_cl_zones_around(size_t front_bytes, size_t size_bytes);

void gs_cl_zones_enqueue_fill(const gs_cl_zones *zones, gs_cl_chain *chain, bool needs_event);
/* `copy` gets the front zone, then the rear one. */
void gs_cl_zones_enqueue_read(const gs_cl_zones *zones, gs_cl_chain *chain, unsigned char *copy);

/* `memory` holds the object with its zones. */
void gs_cl_zones_fill(const gs_cl_zones *zones, unsigned char *memory);
/* Only for zones that are `is_visible`. Restores the pattern where it is damaged. */
void gs_cl_zones_compare(const gs_cl_zones *zones, gs_damage damage[GS_SIDES]);
#endif
