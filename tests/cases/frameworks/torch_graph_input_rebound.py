# expect: kind=use-after-free
# needs: gpu, torch
"""A graph's input is rebound to each new batch, so its memory comes to hold some other tensor."""

import sys

import torch

bug = sys.argv[1] == "bug"
neighbour, inputs = torch.zeros(1024, device="cuda"), torch.zeros(1024, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    outputs = inputs.relu() + neighbour
for _ in range(5):
    graph.replay()
    torch.cuda.synchronize()
if bug:
    inputs = torch.ones(1024, device="cuda")
else:
    inputs.fill_(1)
other = torch.full((1024,), 7.0, device="cuda")
graph.replay()  # BUG
assert outputs[0].item() == 1 or bug
