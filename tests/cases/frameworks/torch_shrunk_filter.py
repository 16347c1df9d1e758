# expect: kind=out-of-bounds access=read
# needs: gpu, torch
"""A convolution's filter keeps its shape when its storage is cut to one shard."""

import sys

import torch

bug = sys.argv[1] == "bug"
weight = torch.ones(8, 4, 3, 3, device="cuda")
weight.untyped_storage().resize_(weight.nbytes // 2 if bug else weight.nbytes)
features = torch.nn.functional.conv2d(torch.ones(1, 4, 3, 3, device="cuda"), weight)  # BUG
assert bug or features.sum().item() == 8 * 36
