/* trim.h: cuts a symbolised host stack down to the program's own calls. Inside them lie gpusan, the driver, the CUDA
 * runtime and the launch stubs that nvcc writes; outside them lies the C library's start-up code. */
#ifndef GS_REPORT_TRIM_H
#define GS_REPORT_TRIM_H
#include <jansson.h>

/* `kernel` is the demangled name of the kernel that this stack launched, or NULL.
 * Returns a new JSON string with the runtime function that the program called, or NULL if the stack shows none. */
json_t *gs_trim_stack(json_t *stack, const char *kernel);
#endif
