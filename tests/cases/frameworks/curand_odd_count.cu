// expect: kind=out-of-bounds space=global access=write
// cuRAND makes normal numbers only in pairs, so the count is rounded up, but the array is not.
// flags: -lcurand
// needs: gpu
#include <curand.h>
#include "case.h"

int main(int argc, char **argv) {
  start(argc, argv);
  const size_t count = 1001, even = count + 1;
  float *noise = dev_zeros<float>(bug ? count : even);
  curandGenerator_t generator;
  EXPECT(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT) == CURAND_STATUS_SUCCESS);
  auto status = curandGenerateNormal(generator, noise, even, 100.5f, 0.01f);  // BUG
  SYNC();
  EXPECT(status == CURAND_STATUS_SUCCESS && dev_sum(noise, count) == 100LL * count);
  EXPECT(curandDestroyGenerator(generator) == CURAND_STATUS_SUCCESS);
  release(noise);
}
