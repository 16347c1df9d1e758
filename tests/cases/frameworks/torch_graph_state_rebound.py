# expect: kind=use-after-free
# needs: gpu, torch
"""The captured step rebinds its state, which drops the tensor that every replay reads."""

import sys

import torch

bug = sys.argv[1] == "bug"
state, graph = torch.zeros(1000, device="cuda"), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    if bug:
        state = state + 1
    else:
        state += 1
for _ in range(3):
    graph.replay()  # BUG
assert state[0].item() == 3 or bug
