/* services.h: the functions that the driver links into a kernel: malloc, free, vprintf and __assertfail. */
#ifndef VM_SERVICES_H
#define VM_SERVICES_H
#include "device/thread.h"

enum { VM_SERVICE_ARGUMENTS = 4 };

/* Stops at any other name. */
vm_value vm_serve(vm_thread *thread, const char *name, const vm_value arguments[VM_SERVICE_ARGUMENTS]);
#endif
