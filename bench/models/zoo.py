"""Varied models with random weights. They have the widths of published ones, and few layers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers as hf
from torch import nn
from torch.nn import functional

Batch = dict[str, torch.Tensor]


@dataclass
class Entry:
    """The model takes the batch as keywords. It has `logits`, and with `labels` a `loss` too."""

    model: Callable[[], Any]
    batch: Callable[[], Batch]


@dataclass
class Output:
    logits: torch.Tensor
    loss: torch.Tensor | None


def text(count: int, length: int, vocabulary: int) -> Batch:
    tokens = torch.randint(vocabulary, (count, length))
    return {"input_ids": tokens, "labels": tokens}


def images(count: int, size: int, *labels: int) -> Batch:
    return {
        "pixel_values": torch.randn(count, 3, size, size),
        "labels": torch.randint(10, (count, *labels)),
    }


class UNet(nn.Module):
    """A diffusion model's kind: group norms, SiLU, and transposed convolutions on the way up."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()

        def block(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(
                nn.Conv2d(inputs, outputs, 3, padding=1), nn.GroupNorm(8, outputs), nn.SiLU()
            )

        self.down = nn.ModuleList(map(block, (3, width, 2 * width), (width, 2 * width, 4 * width)))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 4, 2, 1) for n in (2 * width, width))
        self.up = nn.ModuleList(block(2 * n, n) for n in (2 * width, width))
        self.head = nn.Conv2d(width, 3, 1)

    def forward(self, pixel_values: torch.Tensor, labels: torch.Tensor | None = None) -> Output:
        skips = [self.down[0](pixel_values)]
        for block in self.down[1:]:
            skips.append(block(functional.avg_pool2d(skips[-1], 2)))
        x = skips.pop()
        for grow, block in zip(self.grow, self.up, strict=True):
            x = block(torch.cat([grow(x), skips.pop()], 1))
        x = self.head(x)
        return Output(x, None if labels is None else functional.mse_loss(x, labels))


class Flow(nn.Module):
    """Optical flow's kind: warps features by a field that it predicts at half the size."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.features = nn.Conv2d(3, width, 5, padding=2)
        self.field = nn.Conv2d(width, 2, 3, padding=1)
        self.head = nn.Conv2d(width, 3, 1)

    def forward(self, pixel_values: torch.Tensor, labels: torch.Tensor | None = None) -> Output:
        x = functional.leaky_relu(self.features(pixel_values))
        field = self.field(functional.max_pool2d(x, 2)).tanh()
        field = functional.interpolate(field, scale_factor=2, mode="bilinear")
        # A sample's slope jumps at each pixel. In a field that spanned the image, one place that
        # rounds to the other side would swamp the check of the gradients.
        rows, columns = (torch.linspace(-1, 1, n, device=x.device) for n in x.shape[2:])
        still = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).to(x.dtype)
        grid = still + field.permute(0, 2, 3, 1) * (4 / x.shape[-1])
        x = self.head(functional.grid_sample(x, grid, align_corners=False))
        if labels is None:
            return Output(x, None)
        return Output(x, (x - labels)[labels > -1].abs().mean())


class Recommender(nn.Module):
    def __init__(self, tables: int = 8, width: int = 64) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.EmbeddingBag(5000, width, mode="sum") for _ in range(tables))
        self.top = nn.Sequential(
            nn.Linear(tables * (tables + width), 256), nn.ReLU(), nn.Linear(256, 1)
        )

    def forward(self, input_ids: torch.Tensor, labels: torch.Tensor | None = None) -> Output:
        x = torch.stack([table(ids) for table, ids in zip(self.tables, input_ids, strict=True)], 1)
        x = self.top(torch.cat([x, x @ x.mT / x.shape[-1]], 2).flatten(1))[:, 0]
        loss = None if labels is None else functional.binary_cross_entropy_with_logits(x, labels)
        return Output(x, loss)


def decoder(kind: Any, **sizes: int) -> Any:
    common = {"vocab_size": 8000, "num_hidden_layers": 2, "num_key_value_heads": 2}
    return hf.AutoModelForCausalLM.from_config(kind(**common, **sizes, eos_token_id=None))


def whisper() -> Any:
    config = hf.WhisperConfig(
        vocab_size=4000,
        encoder_layers=2,
        decoder_layers=1,
        max_source_positions=500,
        pad_token_id=0,
        bos_token_id=0,
        eos_token_id=0,
        decoder_start_token_id=0,
    )
    return hf.WhisperForConditionalGeneration(config)


def pictures(count: int, size: int) -> Batch:
    return {name: torch.randn(count, 3, size, size) for name in ("pixel_values", "labels")}


ZOO = {
    "GPT-2": Entry(
        lambda: hf.GPT2LMHeadModel(
            hf.GPT2Config(vocab_size=8000, n_layer=2, bos_token_id=0, eos_token_id=None)
        ),
        lambda: text(2, 128, 8000),
    ),
    "Llama": Entry(
        lambda: decoder(
            hf.LlamaConfig, hidden_size=512, intermediate_size=1408, num_attention_heads=8
        ),
        lambda: text(1, 512, 8000),
    ),
    "BERT": Entry(
        lambda: hf.BertForSequenceClassification(
            hf.BertConfig(
                vocab_size=8000, hidden_size=384, intermediate_size=1536, num_hidden_layers=2
            )
        ),
        lambda: text(8, 96, 8000) | {"labels": torch.randint(2, [8])},
    ),
    "T5": Entry(
        lambda: hf.T5ForConditionalGeneration(
            hf.T5Config(vocab_size=4000, num_layers=1, decoder_start_token_id=0)
        ),
        lambda: text(4, 100, 4000) | {"decoder_input_ids": torch.randint(4000, (4, 100))},
    ),
    "Whisper": Entry(
        whisper,
        lambda: {
            "input_features": torch.randn(1, 80, 1000),
            "decoder_input_ids": torch.randint(4000, (1, 40)),
            "labels": torch.randint(4000, (1, 40)),
        },
    ),
    "ViT": Entry(
        lambda: hf.ViTForImageClassification(
            hf.ViTConfig(
                hidden_size=192,
                intermediate_size=768,
                num_attention_heads=3,
                num_hidden_layers=4,
                num_labels=10,
            )
        ),
        lambda: images(4, 224),
    ),
    "ResNet-18": Entry(
        lambda: hf.ResNetForImageClassification(
            hf.ResNetConfig(
                layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=10
            )
        ),
        lambda: images(4, 160),
    ),
    "MobileNetV2": Entry(
        lambda: hf.MobileNetV2ForImageClassification(hf.MobileNetV2Config(num_labels=10)),
        lambda: images(4, 160),
    ),
    "ConvNeXt": Entry(
        lambda: hf.ConvNextForImageClassification(hf.ConvNextConfig(depths=[1] * 4, num_labels=10)),
        lambda: images(4, 160),
    ),
    "SegFormer": Entry(
        lambda: hf.SegformerForSemanticSegmentation(
            hf.SegformerConfig(depths=[1] * 4, drop_path_rate=0, num_labels=10)
        ),
        lambda: images(2, 192, 192, 192),
    ),
    "U-Net": Entry(UNet, lambda: pictures(4, 64)),
    "Flow": Entry(Flow, lambda: pictures(4, 128)),
    "Recommender": Entry(
        Recommender,
        lambda: {"input_ids": torch.randint(5000, (8, 2048, 4)), "labels": torch.rand(2048)},
    ),
}


def built(name: str, device: str, dtype: torch.dtype) -> tuple[Any, Batch]:
    """The same weights and batch on every device."""
    torch.manual_seed(0)
    model = ZOO[name].model().to(device, dtype)
    batch = ZOO[name].batch()
    return model, {
        key: x.to(device, dtype if x.is_floating_point() else None) for key, x in batch.items()
    }


def without_labels(batch: Batch) -> Batch:
    return {key: x for key, x in batch.items() if key != "labels"}
