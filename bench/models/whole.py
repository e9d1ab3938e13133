"""Whole training steps, inference and generation."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

from .contest import Result, contest, verify
from .zoo import Batch, built, without_labels

Job = Callable[[Any, Batch], Callable[[], Any]]
GENERATORS = ("GPT-2", "Llama")


def inference(model: Any, batch: Batch) -> Callable[[], Any]:
    return torch.no_grad()(lambda: model(**without_labels(batch)).logits)


def generation(model: Any, batch: Batch) -> Callable[[], Any]:
    prompt = batch["input_ids"][:1, :16]
    return lambda: model.generate(prompt, max_new_tokens=24, do_sample=False, pad_token_id=0)


def training(model: Any, batch: Batch) -> Callable[[], Any]:
    optimiser = torch.optim.AdamW(model.train().parameters(), 1e-5)

    def step() -> None:
        optimiser.zero_grad()
        model(**batch).loss.backward()
        optimiser.step()

    return step


def gradients(model: Any, batch: Batch) -> torch.Tensor:
    """Without dropout, whose numbers differ between the devices."""
    weights = [x for x in model.parameters() if x.requires_grad]
    found = torch.autograd.grad(model(**batch).loss, weights, allow_unused=True)
    return torch.cat([x.flatten() for x in found if x is not None])


def measure(name: str, dtype: torch.dtype) -> Iterator[Result]:
    """Against BF16, the peer may also keep the model in FLOAT."""
    ours, theirs = built(name, "npu", dtype), built(name, "cpu", torch.float32)
    peers = [theirs] if dtype == torch.float32 else [theirs, built(name, "cpu", dtype)]
    for check in (lambda *job: inference(*job)(), gradients):
        verify(name, dtype, *(check(model.eval(), batch) for model, batch in (ours, *peers)))
    jobs: list[Job] = [inference, *[generation] * (name in GENERATORS), training]
    for job in jobs:
        runs = [job(model.eval(), batch) for model, batch in (ours, *peers)]
        yield contest(f"{name}: {job.__name__}", dtype, runs[0], runs[1:])
