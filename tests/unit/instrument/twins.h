/* twins.h: rewrites small kernels for tests. */
#ifndef GS_TEST_TWINS_H
#define GS_TEST_TWINS_H
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "instrument/ptx/rewrite.h"
#include "plan/site.h"

/* k(a, b, n, wide), with the pointers in %a and %b, n in %n and wide in %wide. */
#define MODULE(declarations, body)                                                                                     \
    ".version 8.4\n.target sm_90\n.address_size 64\n.file 1 \"k.cu\"\n" declarations                                   \
    ".entry k(.param .u64 a, .param .u64 b, .param .u32 n, .param .u64 wide) {\n"                                      \
    ".reg .pred %p<4>; .reg .b32 %n, %r<9>; .reg .b64 %a, %b, %wide, %SPL, %d<9>; .reg .f32 %f<5>;\n"                  \
    "ld.param.u64 %d0, [a]; cvta.to.global.u64 %a, %d0; ld.param.u64 %d8, [b]; cvta.to.global.u64 %b, %d8;\n"          \
    "ld.param.u32 %n, [n]; ld.param.u64 %wide, [wide];\n" body "\nret; }"
#define KERNEL(body) MODULE("", body)

typedef struct {
    gs_text ptx;
    gs_plan plan;
} twin;

/* Fails the test if the kernel is refused, or its twin does not parse. */
twin twin_of(const char *text, gs_variant variant);
void release_twin(twin *made);
size_t occurrences(const twin *made, const char *part);
#endif
