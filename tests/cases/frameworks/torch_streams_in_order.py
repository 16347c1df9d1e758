# expect: clean
# needs: gpu, torch
"""Each way of ordering a side stream's work before the reuse of its tensors, in training and with a DataLoader."""

import torch
from torch import nn

side, main = torch.cuda.Stream(), torch.cuda.current_stream()
uses = [torch.relu, torch.sum, torch.sort, lambda x: x.cumsum(0), lambda x: x @ x, lambda x: torch.stack([x, x])]
orders = [
    lambda x: x.record_stream(side),
    lambda x: main.wait_stream(side),
    lambda x: main.wait_event(side.record_event()),
    lambda x: side.synchronize(),
    lambda x: side.record_event().synchronize(),
    lambda x: torch.cuda.synchronize(),
]
for use in uses:
    for order in orders:
        values = torch.ones(128, 128, device="cuda")
        side.wait_stream(main)
        with torch.cuda.stream(side):
            use(values)
        order(values)
        del values
        torch.zeros(128, 128, device="cuda")

# Autograd runs each backward operator in its forward's stream.
trunk, branch = nn.Conv2d(4, 8, 3, groups=2, device="cuda"), nn.LSTM(8, 8, 2, bidirectional=True, device="cuda")
optimiser = torch.optim.Adam([*trunk.parameters(), *branch.parameters()])
for host in torch.utils.data.DataLoader(torch.randn(64, 4, 10, 10), batch_size=8, pin_memory=True):
    with torch.cuda.stream(side):
        batch = host.cuda(non_blocking=True)
    main.wait_stream(side)
    batch.record_stream(main)
    features = trunk(batch).flatten(1, 2)
    side.wait_stream(main)
    with torch.cuda.stream(side):
        outputs = branch(features)[0]
    features.record_stream(side)
    main.wait_stream(side)
    outputs.record_stream(main)
    loss = outputs.square().mean() + features.square().mean()
    loss.backward()
    optimiser.step()
    optimiser.zero_grad()
assert loss.isfinite().item()
