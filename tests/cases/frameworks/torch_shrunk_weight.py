# expect: kind=out-of-bounds space=global access=read
# needs: gpu, torch
"""A weight keeps its shape when its storage is cut to one shard, and cuBLAS then multiplies by all of it."""

import sys

import torch

bug = sys.argv[1] == "bug"
weight, batch = torch.ones(64, 64, device="cuda"), torch.ones(8, 64, device="cuda")
weight.untyped_storage().resize_(weight.nbytes // (2 if bug else 1))
result = batch @ weight  # BUG
torch.cuda.synchronize()
assert bug or result.sum().item() == 8 * 64 * 64
