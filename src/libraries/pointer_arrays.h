/* pointer_arrays.h: the operands of a batch that are given as an array of pointers. The array lies on the device, and
 * is valid only in the order of the call's stream. So its pointers are fetched there, and judged when they arrive, by
 * what was allocated at the time of the call. Thread-safe. */
#ifndef GS_LIBRARIES_POINTER_ARRAYS_H
#define GS_LIBRARIES_POINTER_ARRAYS_H
#include "libraries/operands.h"

enum { GS_MAX_MEMBER_AXES = 2 };

/* `member` has the name and the address of the array, and describes what each of `count` pointers from index `first`
 * on leads to. Its names must be literals. */
void gs_call_touch_each(gs_call *call, const gs_operand *member, int64_t first, const char *count_name, int64_t count);
#endif
