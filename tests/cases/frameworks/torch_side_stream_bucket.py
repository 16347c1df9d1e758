# expect: kind=use-after-free
# needs: gpu, torch
"""A side stream gathers gradients into a bucket, through a table of pointers, while the main stream drops them."""

import sys

import torch

bug = sys.argv[1] == "bug"
side, main = torch.cuda.Stream(), torch.cuda.current_stream()
gradients = [torch.ones(1000, device="cuda") for _ in range(8)]
side.wait_stream(main)
with torch.cuda.stream(side):
    bucket = torch.cat(gradients)  # BUG
for i in range(0 if bug else len(gradients)):
    gradients[i].record_stream(side)
gradients.clear()
ranks = torch.arange(2000, device="cuda").cumsum(0)
torch.cuda.synchronize()
assert bucket.sum().item() == 8000 or bug
