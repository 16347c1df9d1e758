# expect: kind=out-of-bounds access=read
# needs: gpu, torch
"""Of many graphs of one size, which the allocator puts at the same addresses, a late one has an edge to no node."""

import sys

import torch

bug = sys.argv[1] == "bug"
nodes = 40
steps = torch.arange(nodes + 1, device="cuda")
ones = torch.ones(nodes, device="cuda")
for batch in range(2000):
    targets = steps[:-1] + int(bug and batch == 1900)
    degrees = torch.sparse_csr_tensor(steps, targets, ones, (nodes, nodes)) @ ones  # BUG
assert degrees.sum().item() == nodes
