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


for step in (
    torch.cuda.make_graphed_callables(model(), (inputs.clone(),)),
    torch.compile(model(), mode="reduce-overhead"),
):
    optimiser = torch.optim.SGD(step.parameters(), lr=0.01)
    for _ in range(5):
        step(torch.randn(64, 64, device="cuda")).square().mean().backward()
        optimiser.step()
        optimiser.zero_grad()

norm = nn.RMSNorm(64, eps=0, device="cuda")
scale = torch.compile(norm, mode="reduce-overhead")
for factor in range(5):
    del norm.weight
    norm.weight = nn.Parameter(torch.full((64,), float(factor), device="cuda"))
    with torch.no_grad():
        assert scale(inputs)[0, 0].item() == factor

# An input this large has an allocation to itself in the graph's pool, and outlives the capture for the backward pass.
gain = torch.ones(4096, device="cuda", requires_grad=True)
weigh = torch.compile(lambda values: (values * gain).sum(), mode="reduce-overhead")
for _ in range(5):
    gain.grad = None
    weigh(torch.ones(2048, 4096, device="cuda")).backward()
    torch.empty(1 << 26, device="cuda")
    torch.cuda.empty_cache()
assert gain.grad[0].item() == 2048
