/* serials.h: numbers for the launches of twins, over all contexts. They show whether an object was allocated or
 * freed before a launch whose records arrive much later. Thread-safe. */
#ifndef GS_CUDA_OBJECTS_SERIALS_H
#define GS_CUDA_OBJECTS_SERIALS_H
#include <stdbool.h>
#include <stdint.h>

uint32_t gs_next_launch_serial(void);
/* The latest launch's number, which serves as the timestamp ("date") of what happens now. */
uint32_t gs_last_launch_serial(void);

static inline bool gs_precedes_launch(uint32_t date, uint32_t launch_serial)
{
    return (int32_t)(date - launch_serial) < 0;
}
#endif
