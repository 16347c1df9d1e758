/* special.h: PTX's special registers, such as %tid.x. */
#ifndef VM_SPECIAL_H
#define VM_SPECIAL_H
#include "device/kernel.h"

bool vm_special_named(const char *name, uint32_t *special);
uint64_t vm_special_value(const vm_thread *thread, uint32_t special);
#endif
