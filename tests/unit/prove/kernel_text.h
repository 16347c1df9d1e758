/* kernel_text.h: small kernels for the prover's tests. */
#ifndef GS_TEST_KERNEL_TEXT_H
#define GS_TEST_KERNEL_TEXT_H
#include <stdint.h>

#define HEADER ".version 8.4\n.target sm_90\n.address_size 64\n"

/* k(a, n), with the pointer in %a, n in %n, and the thread's number in the grid in %i. */
#define MODULE(declarations, body)                                                                                     \
    HEADER declarations ".entry k(.param .u64 a, .param .u32 n) {\n"                                                   \
                        ".reg .pred %p<4>; .reg .b32 %n, %i, %r<9>; .reg .b64 %a, %SPL, %d<9>;\n"                      \
                        "ld.param.u64 %a, [a]; ld.param.u32 %n, [n]; mov.u32 %r0, %ctaid.x; mov.u32 %i, %tid.x;\n"     \
                        "mad.lo.s32 %i, %r0, 32, %i;\n" body "\nret; }"
#define KERNEL(body) MODULE("", body)
#define STORE_AT(index) "mad.wide.s32 %d0, " index ", 4, %a; st.global.u32 [%d0], 0;"

#define BASE (INT64_C(1) << 40)
#endif
