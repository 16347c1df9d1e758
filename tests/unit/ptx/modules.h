/* modules.h: small PTX modules for tests. */
#ifndef GS_TEST_MODULES_H
#define GS_TEST_MODULES_H
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"
#include "ptx/ir.h"

#define HEADER ".version 8.4\n.target sm_90\n.address_size 64\n"
#define REGISTERS ".reg .pred %p<9>; .reg .b32 %r<20>; .reg .b64 %rd<20>; .reg .f32 %f<9>;\n"
/* Its body starts on line 6. */
#define KERNEL(body) HEADER ".entry k()\n{" REGISTERS body "}\n"

/* Fails the test if the text does not parse. */
gs_ptx_module *parsed(const char *text);
const gs_ptx_function *last_function(const gs_ptx_module *module);
void print_module(gs_text *out, const gs_ptx_module *module);
#endif
