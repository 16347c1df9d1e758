"""JAX's first run, which compiles and autotunes a gradient. Prints "NAME SECONDS CHECKSUM"."""

import time
from importlib import import_module

jax = import_module("jax")
numpy = jax.numpy
jax.block_until_ready(numpy.zeros(1))
start = time.perf_counter()
inputs = jax.random.normal(jax.random.key(1), (333, 501))
gradient = jax.jit(jax.grad(lambda weights: numpy.tanh(numpy.tanh(inputs @ weights) @ weights).var()))
result = jax.device_get(gradient(inputs.T @ inputs / 1000))
# Autotuning may choose other kernels in each run, which changes the last bits.
print(f"jax {time.perf_counter() - start:.6f} {abs(result).sum():.1e}")
