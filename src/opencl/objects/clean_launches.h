/* clean_launches.h: the launches that a checked kernel has run to their end with no check failing. If the kernel
 * repeats exactly, another launch with the same key needs no checks. Thread-safe, but for the lists. */
#ifndef GS_OPENCL_OBJECTS_CLEAN_LAUNCHES_H
#define GS_OPENCL_OBJECTS_CLEAN_LAUNCHES_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t hash; /* of all that decides the launch's accesses; 0 if nothing does */
    uint64_t who;  /* see gs_clc_launch */
} gs_cl_launch_key;

enum { GS_CL_LISTED_KEYS = 16 };

/* Launches whose faults have not been read yet. Valid when zeroed. */
typedef struct {
    size_t count;
    gs_cl_launch_key keys[GS_CL_LISTED_KEYS];
} gs_cl_key_list;

bool gs_cl_is_known_clean(gs_cl_launch_key key);
/* A key that finds no room is listed again by its next repeat. */
void gs_cl_list_key(gs_cl_key_list *list, gs_cl_launch_key key);
/* Call once the launches have ended, and their faults have been noted. */
void gs_cl_note_clean(const gs_cl_key_list *list);

/* No later launch of that kernel counts as clean, since a record does not say which launch failed. */
void gs_cl_note_failed_kernel(uint64_t who);
/* The same for every kernel, after a failed check that left no record. */
void gs_cl_note_unknown_failure(void);
#endif
