# expect: kind=use-after-free
# needs: gpu, torch
"""Both streams run only cuBLAS, and the main one writes its result over a part of the side stream's operand."""

import sys

import torch

bug = sys.argv[1] == "bug"
side, main = torch.cuda.Stream(), torch.cuda.current_stream()
weights, inputs = torch.ones(256, 256, device="cuda"), torch.ones(512, 256, device="cuda")
(weights @ weights).sum().item()
side.wait_stream(main)
with torch.cuda.stream(side):
    outputs = inputs @ weights  # BUG
del inputs
if not bug:
    main.wait_stream(side)
squares = [weights @ weights for _ in range(4)]
torch.cuda.synchronize()
assert outputs[0, 0].item() == 256 or bug
