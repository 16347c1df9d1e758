/* accesses.h: the ranges that host calls read, write and map. Thread-safe. */
#ifndef GS_OPENCL_COMMANDS_ACCESSES_H
#define GS_OPENCL_COMMANDS_ACCESSES_H
#include "opencl/driver/driver.h"

/* These report an overrun, or a released object. The driver has the exact size, and refuses the call by itself. */
void gs_cl_access_buffer(const char *call, cl_mem buffer, size_t offset, size_t size_bytes, gs_access access);
void gs_cl_access_box(const char *call, cl_mem buffer, const size_t origin[3], const size_t region[3], size_t row_pitch,
                      size_t slice_pitch, gs_access access);
void gs_cl_access_image(const char *call, cl_mem image, const size_t origin[3], const size_t region[3],
                        gs_access access);
/* The buffer's side of a copy to or from an image. */
void gs_cl_access_pixels(const char *call, cl_mem buffer, size_t offset, cl_mem image, const size_t region[3],
                         gs_access access);

/* The driver cannot tell a block from its zones, so the caller must refuse the call if this returns false. */
bool gs_cl_access_svm(const char *call, const void *pointer, size_t size_bytes, gs_access access);

/* No command may touch a buffer while part of it is mapped, so its checks are enqueued before the map. `change` is 1
 * before a map, and -1 after an unmap or a map that failed. */
void gs_cl_count_map(cl_mem object, int change);
void gs_cl_count_svm_map(const void *pointer, int change);

/* The driver may drop the zones of a block that it migrates. */
void gs_cl_note_svm_migration(const void *pointer);

static inline gs_access gs_cl_map_access(cl_map_flags flags)
{
    return flags == CL_MAP_READ ? GS_ACCESS_READ : GS_ACCESS_WRITE;
}
#endif
