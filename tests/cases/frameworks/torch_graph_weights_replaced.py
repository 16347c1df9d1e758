# expect: kind=use-after-free
# needs: gpu, torch
"""A layer gets new weights after its product was captured, and another tensor gets the old ones' memory."""

import sys

import torch

bug = sys.argv[1] == "bug"
layer, inputs = torch.nn.Linear(128, 128, bias=False, device="cuda"), torch.ones(32, 128, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.no_grad():
    layer(inputs)
    with torch.cuda.graph(graph):
        outputs = layer(inputs)
    graph.replay()
    if bug:
        layer.weight = torch.nn.Parameter(torch.ones_like(layer.weight))
    else:
        layer.weight.fill_(1)
other = torch.zeros(128, 128, device="cuda")
graph.replay()  # BUG
assert outputs[0, 0].item() == 128 or bug
