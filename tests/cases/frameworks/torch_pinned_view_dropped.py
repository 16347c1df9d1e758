# expect: kind=use-after-free
# needs: gpu, torch
"""A copy through NumPy's view of a pinned tensor is unknown to PyTorch's pool, which gives the memory out at once."""

import sys

import torch

bug = sys.argv[1] == "bug"
side, rows = torch.cuda.Stream(), []
with torch.cuda.stream(side):
    for i in range(4):
        staging = torch.empty(1024, pin_memory=True).fill_(i)
        payload = torch.from_numpy(staging.numpy()[16:]) if bug else staging[16:]
        rows.append(payload.cuda(non_blocking=True))  # BUG
        del staging, payload
side.synchronize()
assert [row[0].item() for row in rows] == [0, 1, 2, 3] or bug
