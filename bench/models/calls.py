"""Records the calls that the models make, and replays the costliest, forward and backward."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from .contest import Result, contest, verify
from .zoo import built, without_labels

# A smaller call is no cost to its model.
LEAST_ELEMENTS = 1 << 19
MODELS_FOR_EACH_FUNCTION = 4
# Their gradients are views, for which no operator runs.
PASS_GRADIENTS_ON = ("add", "cat", "contiguous", "reshape", "stack")


@dataclass
class Call:
    model: str
    function: Callable[..., Any]
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    is_training: bool
    elements: int = 0
    """Read and written, by all such calls of the model."""

    @property
    def kind(self) -> str:
        return str(self.function.__name__).strip("_")

    @property
    def name(self) -> str:
        tensors = [x for x in tree_leaves(self.arguments) if isinstance(x, torch.Tensor)]
        shapes = ("x".join(map(str, x.shape)) for x in tensors[:2] if x.dim() > 1)
        mode = "" if self.is_training else ", inference"
        return f"{self.kind} {', '.join(shapes)} ({self.model}{mode})"

    @property
    def is_random(self) -> bool:
        return self.kind == "dropout" or bool(self.arguments[1].get("dropout_p"))


def like(x: torch.Tensor, device: str, dtype: torch.dtype) -> torch.Tensor:
    """A leaf with the values, strides and wish for a gradient of `x`."""
    whole = torch.empty(0, dtype=x.dtype).set_(x.untyped_storage())
    moved = whole.to(device, dtype if x.is_floating_point() else None, copy=True)
    view = moved.as_strided(x.shape, x.stride(), x.storage_offset())
    return view.detach().requires_grad_(x.requires_grad)


class Recorder(TorchFunctionMode):
    def __init__(self, model: str) -> None:
        super().__init__()
        self.model = model
        self.calls: dict[str, Call] = {}

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        call = Call(self.model, function, (args, kwargs or {}), torch.is_grad_enabled())
        result = function(*args, **call.arguments[1])
        if not isinstance(result, torch.Tensor):
            return result
        leaves = tree_leaves(call.arguments)
        tensors = [x for x in leaves if isinstance(x, torch.Tensor)]
        elements = sum(x.numel() for x in (result, *tensors))
        place = result.untyped_storage().data_ptr()
        is_new = all(x.untyped_storage().data_ptr() != place for x in tensors)
        if is_new and elements >= LEAST_ELEMENTS:
            settings = [x for x in leaves if isinstance(x, bool | int | float | str)]
            shapes = [x.shape for x in tensors]
            self.calls.setdefault(f"{call.kind} {shapes} {settings}", call).elements += elements
        return result


def record(name: str) -> list[Call]:
    """The costliest call of each function in training, and in inference where that differs."""
    model, batch = built(name, "cpu", torch.float32)
    with Recorder(name) as recorder:
        model.train()(**batch)
        with torch.no_grad():
            model.eval()(**without_labels(batch))
    calls = sorted(recorder.calls.values(), key=lambda call: call.elements)
    return list({(call.kind, call.is_training): call for call in calls}.values())


def costliest(models: Iterable[str]) -> list[Call]:
    by_kind: dict[str, list[Call]] = defaultdict(list)
    for name in models:
        for call in record(name):
            by_kind[call.kind].append(call)
    return [
        call
        for _, calls in sorted(by_kind.items())
        for call in sorted(calls, key=lambda call: -call.elements)[:MODELS_FOR_EACH_FUNCTION]
    ]


class Replay:
    """A call on its own copy of the arguments. With `compute`, it converts them and its result."""

    def __init__(
        self, call: Call, device: str, dtype: torch.dtype, compute: torch.dtype | None = None
    ) -> None:
        self.function, self.dtype, self.compute = call.function, dtype, compute
        self.arguments = tree_map_only(
            torch.Tensor, lambda x: like(x, device, dtype), call.arguments
        )
        self.leaves = [x for x in tree_leaves(self.arguments) if getattr(x, "requires_grad", False)]

    def apply(self) -> Any:
        def converted(x: torch.Tensor) -> torch.Tensor:
            return x.to(self.compute) if x.is_floating_point() else x

        args, kwargs = self.arguments
        if self.compute is None:
            return self.function(*args, **kwargs)
        args, kwargs = tree_map_only(torch.Tensor, converted, self.arguments)
        return self.function(*args, **kwargs).to(self.dtype)

    def forward(self) -> Callable[[], Any]:
        return torch.no_grad()(lambda: [self.apply()])

    def backward(self) -> Callable[[], Any]:
        result = self.apply()
        torch.manual_seed(0)
        gradient = torch.randn(result.shape).to(result.device, result.dtype)
        return lambda: torch.autograd.grad(result, self.leaves, gradient, retain_graph=True)


def measure(call: Call, dtype: torch.dtype) -> Iterator[Result]:
    """For BF16 the peer may also widen its operands first."""
    ours = Replay(call, "npu", dtype)
    peers = [Replay(call, "cpu", dtype, None if dtype == torch.float32 else torch.float32)]
    if dtype != torch.float32:
        peers.append(Replay(call, "cpu", dtype))
    has_gradient = call.is_training and ours.leaves and call.kind not in PASS_GRADIENTS_ON
    for way in [Replay.forward, Replay.backward] if has_gradient else [Replay.forward]:
        name = call.name + (", gradient" if way is Replay.backward else "")
        runs = [way(replay) for replay in (ours, *peers)]
        if not call.is_random:
            for found, wanted in zip(runs[0](), runs[1](), strict=True):
                verify(name, dtype, found, wanted)
        yield contest(name, dtype, runs[0], runs[1:])
