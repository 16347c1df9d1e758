# expect: kind=use-after-free
# needs: gpu, torch
"""A prefetcher copies each batch in on a side stream, into memory that the main stream may still be reading."""

import sys

import torch

bug = sys.argv[1] == "bug"
side, main = torch.cuda.Stream(), torch.cuda.current_stream()
batches = [torch.full((64, 256), float(i)).pin_memory() for i in range(6)]
total = torch.zeros(64, 256, device="cuda")
for host in batches:
    with torch.cuda.stream(side):
        batch = host.cuda(non_blocking=True)
    main.wait_stream(side)
    if not bug:
        batch.record_stream(main)
    total += batch  # BUG
    del batch
assert total[0, 0].item() == 15 or bug
