# expect: kind=use-after-free
# needs: gpu, torch
"""A side stream fills a new tensor at once, though the main stream may still be using that memory's last tensor."""

import sys

import torch

bug = sys.argv[1] == "bug"
side, main = torch.cuda.Stream(), torch.cuda.current_stream()
host = torch.zeros(4096).pin_memory()
values = torch.ones(4096, device="cuda")
for _ in range(500):
    values = values + 1  # BUG
staging = torch.empty(4096, device="cuda")
if not bug:
    side.wait_stream(main)
with torch.cuda.stream(side):
    staging.copy_(host, non_blocking=True)
torch.cuda.synchronize()
assert values[0].item() == 501 or bug
