"""A framework's first step, for cold_start.py. Prints "NAME SECONDS CHECKSUM".

first_run.py jax | eager | compiled | cupy
"""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

Step = Callable[[], float]


def jax_gradient() -> Step:
    """XLA compiles and autotunes its products."""
    jax = import_module("jax")
    numpy = jax.numpy
    jax.block_until_ready(numpy.zeros(1))

    def step() -> float:
        inputs = jax.random.normal(jax.random.key(1), (333, 501))
        gradient = jax.jit(jax.grad(lambda weights: numpy.tanh(numpy.tanh(inputs @ weights) @ weights).var()))
        return float(abs(jax.device_get(gradient(inputs.T @ inputs / 1000))).sum())

    return step


def training(prepare: Callable[[Any], Any]) -> Step:
    torch = import_module("torch")
    nn = torch.nn
    torch.manual_seed(1)
    layer = nn.TransformerEncoderLayer(256, 4, 512, dropout=0, batch_first=True)
    model = nn.Sequential(nn.Embedding(1000, 256), layer, nn.Linear(256, 1000)).cuda()
    optimiser = torch.optim.AdamW(model.parameters())
    tokens = torch.randint(1000, (8, 128)).cuda()
    loss_of = prepare(lambda: nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()))

    def step() -> float:
        loss = loss_of()
        loss.backward()
        optimiser.step()
        return float(loss.detach())

    return step


def cupy_statistics() -> Step:
    """CuPy compiles a kernel for each operator."""
    cupy = import_module("cupy")
    cupy.cuda.Device().synchronize()

    def step() -> float:
        values = cupy.sin(cupy.arange(1 << 20, dtype="float32")).reshape(1024, 1024)
        scaled = (values - values.mean(axis=0)) / values.std(axis=0)
        picked = scaled[cupy.argsort(scaled[:, 7])[:100]]
        return float(cupy.cumsum(picked[picked > 0]).max())

    return step


WORKLOADS: dict[str, Callable[[], Step]] = {
    "jax": jax_gradient,
    "eager": lambda: training(lambda function: function),
    "compiled": lambda: training(import_module("torch").compile),
    "cupy": cupy_statistics,
}

if len(sys.argv) != 2 or sys.argv[1] not in WORKLOADS:
    sys.exit(__doc__)
first_step = WORKLOADS[sys.argv[1]]()
start = time.perf_counter()
result = first_step()
# Autotuning may choose other kernels in each run, which changes the last bits.
print(f"{sys.argv[1]} {time.perf_counter() - start:.6f} {result:.1e}")
