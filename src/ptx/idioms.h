/* idioms.h: how compilers write stack frames and parameters in PTX. */
#ifndef GS_PTX_IDIOMS_H
#define GS_PTX_IDIOMS_H
#include "ptx/flow.h"

bool gs_is_frame(const gs_ptx_variable *variable);

/* Whether the instruction is LLVM's way of starting a stack object: add.u64 d, %SP or %SPL, offset. */
bool gs_starts_slot(const gs_ptx_statement *statement, uint64_t *offset);

/* Follows an address in statement `use` back to its variable. Returns NULL unless the offset is constant. */
const gs_ptx_variable *gs_ptx_variable_at(const gs_ptx_flow *flow, size_t use, const gs_ptx_operand *address,
                                          uint64_t *offset);

/* An address as array + scale * index, where the index has 32 bits and is not negative. */
typedef struct {
    const gs_ptx_register *array, *index;
    uint32_t scale; /* not 0 */
} gs_ptx_element;

/* Whether the block computes the register in that way before statement `use`, and the array and index keep their values
 * up to the later statement `until`. */
bool gs_ptx_find_element(const gs_ptx_flow *flow, const gs_ptx_register *address, size_t use, size_t until,
                         gs_ptx_element *element);

/* If the block sets the register to the magnitude of a float before statement `use`, the operand that still holds that
 * float there. Else NULL. */
const gs_ptx_operand *gs_ptx_magnitude_of(const gs_ptx_flow *flow, const gs_ptx_register *reg, size_t use);
#endif
