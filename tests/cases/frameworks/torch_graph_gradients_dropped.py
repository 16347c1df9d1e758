# expect: kind=use-after-free
# needs: gpu, torch
"""A captured optimiser step reads its gradients through a table of pointers, and zero_grad drops them."""

import sys

import torch

bug = sys.argv[1] == "bug"
weights = [torch.nn.Parameter(torch.zeros(1000, device="cuda")) for _ in range(4)]
optimiser, graph = torch.optim.SGD(weights, lr=1, foreach=True), torch.cuda.CUDAGraph()
sum(weight.sum() for weight in weights).backward()
with torch.cuda.graph(graph):
    optimiser.step()
graph.replay()
optimiser.zero_grad(set_to_none=bug)
graph.replay()  # BUG
assert weights[0][0].item() == -1 or bug
