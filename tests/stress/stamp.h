/* stamp.h: the kernel that the CUDA programs here launch, and their check of each call. */
#ifndef GS_TEST_STRESS_STAMP_H
#define GS_TEST_STRESS_STAMP_H
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

/* The index comes from memory, so that no launch can be proved safe. */
static const char STAMP_PTX[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                                ".visible .entry stamp(.param .u64 memory, .param .u32 index) {\n"
                                ".reg .b32 %r<3>;\n.reg .b64 %rd<3>;\n"
                                "ld.param.u64 %rd0, [memory];\nld.param.u32 %r0, [index];\n"
                                "ld.global.u32 %r1, [%rd0];\nadd.s32 %r2, %r0, %r1;\n"
                                "mul.wide.s32 %rd1, %r2, 4;\nadd.s64 %rd2, %rd0, %rd1;\n"
                                "st.global.u32 [%rd2], %r0;\nret;\n}\n";

static inline void check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return;
    (void)fprintf(stderr, "%s failed with %d\n", call, (int)result);
    exit(1);
}
#endif
