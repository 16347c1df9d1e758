/* print.h: IR -> PTX text, a piece at a time, so that a pass can put its own code between the pieces.
 * Line information is not printed. */
#ifndef GS_PTX_PRINT_H
#define GS_PTX_PRINT_H
#include "base/text.h"
#include "ptx/ir.h"

/* .version, .target, .address_size and the module's pragmas. */
void gs_ptx_print_header(gs_text *out, const gs_ptx_module *module, uint32_t version);
/* With no ';'. */
void gs_ptx_print_variable(gs_text *out, const gs_ptx_variable *variable);
/* Up to where '{' or ';' follows. */
void gs_ptx_print_signature(gs_text *out, const gs_ptx_function *function);
void gs_ptx_print_declarations(gs_text *out, const gs_ptx_function *function);
void gs_ptx_print_operand(gs_text *out, const gs_ptx_operand *operand);
void gs_ptx_print_statement(gs_text *out, const gs_ptx_statement *statement);
#endif
