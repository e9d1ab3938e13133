"""Models with random weights, and jobs for them."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
import transformers
from torch import nn

CLASSES = 10


def gpt2(**sizes: int) -> Any:
    """Without sizes it is the published small model's shape."""
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=None, pad_token_id=0)
    return transformers.GPT2LMHeadModel(config).eval()


def small_llama() -> Any:
    config = transformers.LlamaConfig(
        vocab_size=500,
        hidden_size=128,
        intermediate_size=300,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.1,
        eos_token_id=None,
        pad_token_id=0,
    )
    return transformers.LlamaForCausalLM(config).eval()


def resnet18() -> Any:
    config = transformers.ResNetConfig(
        layer_type="basic", depths=[2, 2, 2, 2], hidden_sizes=[64, 128, 256, 512], num_labels=1000
    )
    return transformers.ResNetForImageClassification(config).eval()


def perceptron(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.Tanh(),
        nn.Linear(width, CLASSES),
    )


def convolutional(width: int, dropout: float) -> nn.Module:
    def stage(inputs: int, outputs: int, pool: nn.Module) -> list[nn.Module]:
        return [
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            pool,
        ]

    return nn.Sequential(
        *stage(3, width, nn.MaxPool2d(2)),
        *stage(width, 2 * width, nn.AvgPool2d(2)),
        *stage(2 * width, 4 * width, nn.AdaptiveAvgPool2d(2)),
        nn.Flatten(),
        nn.Dropout(dropout),
        nn.Linear(16 * width, CLASSES),
    )


class Transformer(nn.Module):
    """Says which class a sequence of tokens is in."""

    def __init__(self, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(100, width)
        layer = nn.TransformerEncoderLayer(width, 4, 4 * width, dropout, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)
        self.head = nn.Linear(width, CLASSES)

    def forward(self, tokens: torch.Tensor) -> Any:
        return self.head(self.encoder(self.embedding(tokens)).mean(1))


OPTIMISERS: dict[str, Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]] = {
    "SGD": lambda weights: torch.optim.SGD(weights, 0.02, momentum=0.9, weight_decay=1e-4),
    # With the usual eps, rounding noise in a gradient that should be 0 becomes a full step.
    "AdamW": lambda weights: torch.optim.AdamW(weights, 1e-3, eps=1e-5),
}


def training_step(
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    batch: tuple[torch.Tensor, torch.Tensor],
    autocast: bool = False,
) -> float:
    """Returns the loss before the step, and only when the step has ended."""
    inputs, labels = batch
    optimiser.zero_grad()
    with torch.autocast(inputs.device.type, torch.bfloat16, enabled=autocast):
        loss = nn.functional.cross_entropy(model(inputs), labels)
    loss.backward()  # type: ignore[no-untyped-call]
    optimiser.step()
    return loss.item()
