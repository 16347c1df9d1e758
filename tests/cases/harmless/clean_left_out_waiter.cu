// expect: clean
// A checked producer must fit beside a waiter whose code gpusan has not read.
// needs: gpu, alone
// options: --kernel-name-exclude=kns=consume
#include "clean_other_producer.cu"
