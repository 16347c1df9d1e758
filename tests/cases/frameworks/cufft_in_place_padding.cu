// expect: kind=out-of-bounds space=global access=write
// An image is transformed in place, but its rows have no padding for the complex result.
// flags: -lcufft
// needs: gpu
#include <cufft.h>
#include <vector>
#include "case.h"

int main(int argc, char **argv) {
  start(argc, argv);
  const int rows = 32, columns = 64, pitch = bug ? columns : 2 * (columns / 2 + 1);
  std::vector<float> ones(rows * pitch, 1);
  float *image = dev_copy(ones.data(), ones.size());
  cufftHandle plan;
  EXPECT(cufftPlan2d(&plan, rows, columns, CUFFT_R2C) == CUFFT_SUCCESS);
  EXPECT(cufftExecR2C(plan, image, (cufftComplex *)image) == CUFFT_SUCCESS);  // BUG
  SYNC();
  EXPECT(peek(image) == rows * columns);
  EXPECT(cufftDestroy(plan) == CUFFT_SUCCESS);
  release(image);
}
