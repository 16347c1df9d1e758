# expect: kind=assertion
"""A loss gets logits in place of probabilities, from one of three lines. Its kernel has long stopped being checked."""

import sys

import torch
from torch.nn.functional import binary_cross_entropy

bug = sys.argv[1] == "bug"
logits, target = torch.linspace(-3, 3, 64, device="cuda"), torch.ones(64, device="cuda")
probabilities = logits.sigmoid()
for _ in range(20):
    binary_cross_entropy(probabilities, target).item()
try:
    first = binary_cross_entropy(probabilities, target)
    second = binary_cross_entropy(logits if bug else probabilities, target)  # BUG
    third = binary_cross_entropy(probabilities, target)
    assert first.item() == second.item() == third.item()
except RuntimeError:
    assert bug
