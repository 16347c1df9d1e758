/* decode.h: a function's statements -> its instructions. Every variable must have its place already. */
#ifndef VM_DECODE_H
#define VM_DECODE_H
#include "device/kernel.h"

void vm_decode(const vm_kernel *kernel, vm_routine *routine);

/* Fills in what the opcode's text says. */
void vm_decode_opcode(const char *text, vm_instruction *instruction);
#endif
