#include "device/stop.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void vm_stop(const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "emulator: %s\n", message);
    _Exit(VM_STOPPED_STATUS); /* exit handlers would call the driver, whose lock may be held */
}

void *vm_zeroed(size_t count, size_t item_bytes)
{
    void *memory = calloc(count ? count : 1, item_bytes);
    if (!memory)
        vm_stop("host memory ran out");
    return memory;
}
