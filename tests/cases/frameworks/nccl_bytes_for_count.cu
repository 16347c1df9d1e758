// expect: kind=out-of-bounds space=global access=write
// A receive is given the buffer's size in bytes, where NCCL wants its number of elements.
// flags: -lnccl
// needs: gpu
#include <nccl.h>
#include "case.h"

int main(int argc, char **argv) {
  start(argc, argv);
  const size_t count = 10, told = bug ? count * sizeof(int) : count;
  int *from = dev_iota<int>(count * sizeof(int)), *to = dev_zeros<int>(count);
  ncclComm_t communicator;
  EXPECT(ncclCommInitAll(&communicator, 1, nullptr) == ncclSuccess);
  EXPECT(ncclGroupStart() == ncclSuccess && ncclSend(from, told, ncclInt, 0, communicator, 0) == ncclSuccess);
  auto status = ncclRecv(to, told, ncclInt, 0, communicator, 0);  // BUG
  EXPECT(ncclGroupEnd() == ncclSuccess);
  SYNC();
  EXPECT(status == ncclSuccess && dev_sum(to, count) == iota_sum(count));
  EXPECT(ncclCommDestroy(communicator) == ncclSuccess);
  release(from, to);
}
