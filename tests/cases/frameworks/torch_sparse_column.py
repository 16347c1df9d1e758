# expect: kind=out-of-bounds access=read
# needs: gpu, torch
"""A graph's nodes are numbered from 1, so its last edge leads to a row that the features do not have."""

import sys

import torch

bug = sys.argv[1] == "bug"
nodes = 50
steps = torch.arange(nodes + 1, device="cuda")
targets = steps[1:] if bug else steps[:-1]
adjacency = torch.sparse_csr_tensor(steps, targets, torch.ones(nodes, device="cuda"), (nodes, nodes))
gathered = adjacency @ torch.ones(nodes, 6, device="cuda")  # BUG
assert bug or gathered.sum().item() == nodes * 6
