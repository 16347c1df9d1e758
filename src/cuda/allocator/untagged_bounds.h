/* untagged_bounds.h: untagged objects in the bounds table, so that pointers to them are checked when read from memory.
 *
 * An object has an entry for each granule of its first 64 KiB, and a tombstone for its start while it is held after
 * its free. Such objects lie close together, so a granule that could be reached from a neighbour, by an end pointer
 * or a 1-based one, gets bounds that cover both, or none. Thread-safe. */
#ifndef GS_CUDA_ALLOCATOR_UNTAGGED_BOUNDS_H
#define GS_CUDA_ALLOCATOR_UNTAGGED_BOUNDS_H
#include <stdbool.h>
#include <stdint.h>

/* Starts writing entries. They are not written earlier, since most programs have no kernel that reads the table. */
void gs_untagged_bounds_start(void);

/* An object that is not `is_listed` gets no entries. It only limits its neighbours' entries, and need never be
 * removed. */
void gs_untagged_bounds_add(uint64_t base, uint64_t size_bytes, bool is_listed);
/* Marks the object as freed. No running kernel may still be allowed to use it. */
void gs_untagged_bounds_bury(uint64_t base);
/* Must come before the driver can hand the address out again. */
void gs_untagged_bounds_remove(uint64_t base);

/* Whether the table has an entry with the object's own base and size. */
bool gs_untagged_bounds_has_entry(uint64_t base);
/* Whether any part of the program's untagged memory has been left without an entry. */
bool gs_untagged_bounds_have_gaps(void);
#endif
