/* meetings.h: instructions at which threads wait for each other: a block's barriers, and a warp's collectives. */
#ifndef VM_MEETINGS_H
#define VM_MEETINGS_H
#include "device/thread.h"

/* The thread has ended, so nobody waits for it any longer. */
void vm_leave_meetings(vm_thread *thread);

/* Due after each round of turns: lets threads that wait at activemask go on. */
void vm_converge(vm_block *block);
#endif
