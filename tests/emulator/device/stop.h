/* stop.h: how the emulator ends a process that asks for something it does not model. It never guesses. */
#ifndef VM_STOP_H
#define VM_STOP_H
#include <stddef.h>

enum { VM_STOPPED_STATUS = 70 };

_Noreturn void vm_stop(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* calloc, but stops if memory runs out. */
void *vm_zeroed(size_t count, size_t item_bytes) __attribute__((returns_nonnull));
#endif
