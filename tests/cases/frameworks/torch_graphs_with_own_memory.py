# expect: clean
# needs: gpu, torch
"""Graphs go on using what was dropped in their own pools, and torch.compile replays one whose inputs were replaced."""

import torch
from torch import nn

inputs = torch.ones(64, 64, device="cuda")
first, second = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
(inputs @ inputs).sum().item()
with torch.cuda.graph(first):
    hidden = (inputs @ inputs).relu()
with torch.cuda.graph(second, pool=first.pool()):
    outputs = torch.cat([hidden, hidden]).sum() + torch.rand((), device="cuda").floor()
del hidden
for _ in range(3):
    first.replay()
    second.replay()
    torch.zeros(64, 64, device="cuda")
assert outputs.item() == 2 * 64**3


def model() -> nn.Module:
    return nn.Sequential(nn.Linear(64, 64), nn.Dropout(), nn.ReLU(), nn.Linear(64, 64)).cuda()


for step in torch.cuda.make_graphed_callables(model(), (inputs,)), torch.compile(model(), mode="reduce-overhead"):
    optimiser = torch.optim.SGD(step.parameters(), lr=0.01)
    for _ in range(5):
        step(torch.randn(64, 64, device="cuda")).square().mean().backward()
        optimiser.step()
        optimiser.zero_grad()

scale = torch.compile(lambda values, table: values * table, mode="reduce-overhead")
for factor in range(5):
    table = torch.full((64, 64), float(factor), device="cuda")
    torch._dynamo.mark_static_address(table, guard=False)
    assert scale(inputs, table)[0, 0].item() == factor
    del table
