/* Like a Python module: a library that is linked to the loader, in a program that is not. */
#include "device.h"

__attribute__((visibility("default"))) void overflow(void);

void overflow(void)
{
    open_device();
    enqueue(queue, aim(make_kernel("stamp"), make_buffer(BYTES), LENGTH, 0), NULL, false);
    CHECK(clFinish(queue));
}
