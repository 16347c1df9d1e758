/* live_table.h: the table in which a checked kernel looks for the live object that a faulty access has hit. It has
 * every SVM block, and the buffers of CPUs. OpenCL does not tell the host where other buffers are. */
#ifndef GS_OPENCL_OBJECTS_LIVE_TABLE_H
#define GS_OPENCL_OBJECTS_LIVE_TABLE_H
#include "clc/abi.h"
#include "opencl/objects/objects.h"

/* Skips an object whose address is not known. A buffer is removed automatically when the driver destroys it. */
void gs_cl_table_add(gs_cl_object *object);
void gs_cl_table_remove_block_locked(gs_cl_object *block);
bool gs_cl_table_is_complete_locked(void);

/* The tag of clc/abi.h for a live object, without an argument index. */
uint64_t gs_cl_tag_of(const gs_cl_object *object, gs_space space);

/* The table never moves. Its version grows with every change, and is 0 while it is all zeros. */
const gs_clc_table *gs_cl_table_locked(uint64_t *current_version);

typedef struct {
    size_t start, end; /* in bytes */
} gs_cl_table_span;

/* Moves the span to the next part of the table that has changed since that version. Start with an empty one. */
bool gs_cl_table_next_change_locked(uint64_t since_version, gs_cl_table_span *span);
#endif
