/* control.h: a thread's stack of calls. */
#ifndef VM_CONTROL_H
#define VM_CONTROL_H
#include "device/thread.h"

/* Starts the routine in a new frame. Ends the launch and returns false if the stack overflows. */
bool vm_enter(vm_thread *thread, const vm_routine *routine);
void vm_drop_frames(vm_thread *thread);
#endif
