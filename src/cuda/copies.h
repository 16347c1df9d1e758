/* copies.h: checks the memory that a copy or a fill would touch. Thread-safe.
 * Each function reports an error and returns false, or returns true if the driver should be asked. */
#ifndef GS_COPIES_H
#define GS_COPIES_H
#include "base/vocabulary.h"
#include "cuda/driver.h"

/* Rows of `width_bytes`, which start at (x_bytes, y, z) in an array with this pitch and this many rows to a slice. */
typedef struct {
    uint64_t array, pitch_bytes, slice_rows;
    uint64_t x_bytes, y, z;
    uint64_t width_bytes, height, depth;
} gs_box;

bool gs_check_range(const char *call, uint64_t address, uint64_t size_bytes, gs_access access);
bool gs_check_box(const char *call, gs_box box, gs_access access);

bool gs_check_copy(const char *call, uint64_t to, uint64_t from, uint64_t size_bytes);
bool gs_check_fill(const char *call, uint64_t to, uint64_t pitch_bytes, uint64_t item_bytes, uint64_t width,
                   uint64_t height);
#endif
