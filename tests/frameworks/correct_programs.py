"""Correct programs that use pools, streams, graphs and NVIDIA's libraries as real ones do.

Each name on the command line is run, and printed with a checksum of its results.
"""

import gc
import hashlib
import os
import sys
import tempfile

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0 " + os.environ.get("XLA_FLAGS", "")
os.environ["TORCHINDUCTOR_DETERMINISTIC"] = os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"


def repeatable_torch():
    import torch

    torch.manual_seed(1)
    torch.backends.cudnn.deterministic = True
    return torch


def llama(torch, **more):
    import transformers

    transformers.logging.set_verbosity_error()
    shape = {"hidden_size": 256, "intermediate_size": 520, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = transformers.LlamaConfig(**shape, num_key_value_heads=2, vocab_size=1001, pad_token_id=0, **more)
    with torch.device("cuda"):
        return transformers.LlamaForCausalLM(config)


def perceptron(torch):
    nn = torch.nn
    layers = nn.Linear(50, 301), nn.GELU(), nn.LayerNorm(301), nn.Dropout(0.1), nn.Linear(301, 77), nn.Linear(77, 10)
    return nn.Sequential(*layers).cuda()


def batches(torch, count=5):
    return ((torch.randn(33, 50).cuda(), torch.randint(10, (33,)).cuda()) for _ in range(count))


def train(torch, model, data):
    optimiser = torch.optim.AdamW(model.parameters())
    for inputs, labels in data:
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimiser.step()
        yield loss.detach().clone()


def finetune():
    torch = repeatable_torch()
    model = llama(torch, use_cache=False).train()
    model.gradient_checkpointing_enable()
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    for length in 17, 32, 9, 25:
        tokens = torch.randint(1, 1001, (3, length)).cuda()
        mask = (torch.arange(length) < torch.tensor([[length], [length - 2], [5]])).cuda()
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(tokens, mask if length % 2 else None, labels=tokens.masked_fill(~mask, -100)).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
        yield loss.detach()


def generate():
    torch = repeatable_torch()
    model, prompt = llama(torch).bfloat16().eval(), torch.randint(1, 1001, (2, 7)).cuda()
    static = {"cache_implementation": "static", "disable_compile": True}
    for way in {}, {"num_beams": 3}, {"do_sample": True, "top_p": 0.9}, static:
        yield model.generate(prompt, min_new_tokens=6, max_new_tokens=6, **way)


def compiled():
    torch = repeatable_torch()
    yield from train(torch, torch.compile(perceptron(torch)), batches(torch))


def compiled_graphs():
    torch = repeatable_torch()
    model = torch.compile(perceptron(torch), mode="reduce-overhead")
    for _ in range(2):
        yield from train(torch, model, batches(torch))
        with torch.no_grad():
            yield from (model(inputs).clone() for inputs, _ in batches(torch, 4))


def graphed():
    torch = repeatable_torch()
    model = torch.cuda.make_graphed_callables(perceptron(torch), (next(batches(torch))[0],))
    yield from train(torch, model, batches(torch))


def prefetched(torch, loader):
    side, ready = torch.cuda.Stream(), None
    for batch in loader:
        with torch.cuda.stream(side):
            inputs, labels = (tensor.cuda(non_blocking=True) for tensor in batch)
            inputs = inputs.float().div_(255)
        if ready:
            yield ready
        torch.cuda.current_stream().wait_stream(side)
        ready = inputs, labels
        for tensor in ready:
            tensor.record_stream(torch.cuda.current_stream())


def loader():
    torch = repeatable_torch()
    nn, data = torch.nn, torch.utils.data
    images = data.TensorDataset(torch.randint(256, (300, 3, 18, 18), dtype=torch.uint8), torch.randint(10, (300,)))
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(512, 10)
    source = data.DataLoader(images, 23, num_workers=2, pin_memory=True, multiprocessing_context="fork")
    yield from train(torch, nn.Sequential(*layers).cuda(), prefetched(torch, source))


def distributed(wrap):
    torch = repeatable_torch()
    group = torch.distributed
    with tempfile.TemporaryDirectory() as folder:
        group.init_process_group("nccl", f"file://{folder}/store", rank=0, world_size=1)
        yield from train(torch, wrap(torch, perceptron(torch)), batches(torch))
        group.destroy_process_group()


def ddp():
    return distributed(lambda torch, model: torch.nn.parallel.DistributedDataParallel(model, bucket_cap_mb=0.01))


def fsdp():
    from torch.distributed.fsdp import FullyShardedDataParallel, MixedPrecision, wrap

    def shard(torch, model):
        policy, precision = wrap.ModuleWrapPolicy([torch.nn.Linear]), MixedPrecision(torch.bfloat16)
        return FullyShardedDataParallel(model, auto_wrap_policy=policy, mixed_precision=precision)

    return distributed(shard)


def fsdp2():
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    def shard(torch, model):
        for part in model[0], model[4], model:
            fully_shard(part, mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32))
        return model

    return distributed(shard)


def cupy():
    import cupy as cp
    from cupyx.scipy import sparse

    field = cp.random.RandomState(1).rand(101, 67, dtype=cp.float32)
    side = cp.cuda.Stream(non_blocking=True)
    for _ in range(3):
        side.wait_event(cp.cuda.get_current_stream().record())
        with side:
            spectrum = cp.fft.rfft2(field)
        cp.cuda.get_current_stream().wait_event(side.record())
        field = cp.fft.irfft2(spectrum * 0.9, field.shape)
        side.wait_event(cp.cuda.get_current_stream().record())
        square = field.T @ field + cp.eye(67, dtype=cp.float32)
        yield from (cp.linalg.solve(square, field.T), cp.linalg.cholesky(square), cp.sort(field.ravel()))
        yield sparse.csr_matrix(cp.eye(101, k=1, dtype=cp.float32)) @ field


def jax():
    import jax
    import jax.numpy as jnp

    def loss(weights, images):
        features = jax.nn.relu(jax.lax.conv(images, weights["filters"], (1, 1), "SAME")).reshape(9, -1)
        return jnp.abs(jnp.fft.rfft(features @ weights["dense"])).mean()

    key = jax.random.key(1)
    images = jax.random.normal(key, (9, 3, 11, 11))
    weights = {"filters": jax.random.normal(key, (5, 3, 3, 3)), "dense": jax.random.normal(key, (605, 33))}
    value, gradient = jax.jit(jax.value_and_grad(loss))(weights, images)
    yield from (value, gradient["dense"], jnp.linalg.solve(weights["dense"][:33], weights["dense"][33:66]))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        results = [result.tolist() for result in list(globals()[name]())]
        print(name, hashlib.sha256(repr(results).encode()).hexdigest()[:16], flush=True)
        gc.collect()  # a forked worker cannot destroy an earlier program's graphs
