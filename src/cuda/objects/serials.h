/* serials.h: numbers for the launches of twins, over all contexts. They date an object against a launch whose records
 * arrive much later. Thread-safe. */
#ifndef GS_CUDA_OBJECTS_SERIALS_H
#define GS_CUDA_OBJECTS_SERIALS_H
#include <stdbool.h>
#include <stdint.h>

uint32_t gs_next_launch_serial(void);
/* The date of whatever happens now. */
uint32_t gs_last_launch_serial(void);

static inline bool gs_precedes_launch(uint32_t date, uint32_t launch_serial)
{
    return (int32_t)(date - launch_serial) < 0;
}
#endif
