/* self_test.h: whether twins of machine code work on a GPU. The test runs in a process of its own, so that it cannot
 * touch the program's contexts, captures or running kernels. Its verdict is cached on disk. Thread-safe. */
#ifndef GS_CUDA_KERNELS_SELF_TEST_H
#define GS_CUDA_KERNELS_SELF_TEST_H
#include "cuda/kernels/twin_code.h"

/* That process reads a message with "driver" (a path), "device" and "capability". It prints one of these characters,
 * and then the reason. */
typedef enum {
    GS_SELF_TEST_PASSED = 'P',
    GS_SELF_TEST_FAILED = 'F',
    GS_SELF_TEST_UNTRIED = 'U', /* it could not make a twin, as when the GPU admits only one process */
} gs_self_test_verdict;

/* For the current context's GPU. The first call for a GPU may wait for the test. */
bool gs_self_test_allows_twins(unsigned capability, gs_skip_reason *skip);
/* Whether gpusan's own tests have passed on this kind of GPU, with a driver of this version of CUDA. A twin that is
 * there only to save time then does not wait for the test. */
bool gs_self_test_is_foregone(unsigned capability);
#endif
