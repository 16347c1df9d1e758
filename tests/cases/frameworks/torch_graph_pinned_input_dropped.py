# expect: kind=use-after-free
# needs: gpu, torch
"""A graph copies from a pinned tensor that has gone back to PyTorch's pool."""

import sys

import torch

bug = sys.argv[1] == "bug"
staging, inputs = torch.zeros(1000).pin_memory(), torch.zeros(1000, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    inputs.copy_(staging, non_blocking=True)
if bug:
    staging = torch.ones(1000).pin_memory()
else:
    staging.fill_(1)
graph.replay()  # BUG
assert inputs[0].item() == 1 or bug
