# expect: clean
# needs: gpu, torch
"""A worker keeps a segment open, while its owner frees tensors in it and sends larger ones from the same place."""

import torch


def worker(kept, inbox, outbox):
    for _ in range(8):
        inbox.get().add_(kept)
        torch.cuda.synchronize()
        outbox.put(None)


if __name__ == "__main__":
    context = torch.multiprocessing.get_context("spawn")
    one, inbox, outbox = torch.ones(1, device="cuda"), context.Queue(), context.Queue()
    child = context.Process(target=worker, args=(one, inbox, outbox))
    child.start()
    for count in range(100, 900, 100):
        values = torch.zeros(count, device="cuda")
        inbox.put(values)
        outbox.get()
        assert values.sum().item() == count
        del values
    child.join()
    assert child.exitcode == 0
