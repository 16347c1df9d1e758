/* transfers.h: what transfers.c does for a whole warp at once. */
#ifndef VM_TRANSFERS_H
#define VM_TRANSFERS_H
#include "device/thread.h"

/* ldmatrix or stmatrix, once all 32 lanes have come to it. */
void vm_move_matrices(vm_thread *lanes, const vm_instruction *instruction);
#endif
