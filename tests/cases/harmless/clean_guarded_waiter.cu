// expect: clean
// The kernel that compares red zones must not need more room than the producer.
// needs: gpu, alone
// options: --mode=guard
#include "clean_other_producer.cu"
