/* Like a Python module: a library that is linked to the loader, in a program that is not. */
#include <dlfcn.h>

#include "device.h"

__attribute__((visibility("default"))) void overflow(void);

void overflow(void)
{
    open_device();
    enqueue(queue, aim(make_kernel("stamp"), make_buffer(BYTES), LENGTH, 0), NULL, false);
    CHECK(((__typeof__(clFinish) *)dlsym(RTLD_DEFAULT, "clFinish"))(queue));
}
