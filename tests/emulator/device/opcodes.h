/* opcodes.h: the instructions that the interpreter knows. Each table ends with an empty row, and is in the file that
 * carries its instructions out. */
#ifndef VM_OPCODES_H
#define VM_OPCODES_H
#include "device/kernel.h"

/* An instruction that names a floating-point type is looked up in the first of these two, any other in the second. */
extern const vm_opcode vm_float_opcodes[], vm_integer_opcodes[];
extern const vm_opcode vm_move_opcodes[], vm_access_opcodes[], vm_control_opcodes[], vm_meeting_opcodes[];
extern const vm_opcode vm_transfer_opcodes[];
#endif
