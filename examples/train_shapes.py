"""Trains a small network to tell discs, rings, squares and crosses apart, on an NPU.

foothill run -- python train_shapes.py
"""

import torch
import torch_npu  # noqa: F401
from torch import nn

DEVICE = "npu"
SIDE = 24


def drawings(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Noisy pictures of one shape each, and which shape that is."""
    centre_x, centre_y, size = torch.rand(3, count, 1, 1, device=DEVICE)
    places = torch.linspace(-1, 1, SIDE, device=DEVICE)
    x = (places - (centre_x - 0.5) / 2).abs() / (0.4 + size / 3)
    y = (places[:, None] - (centre_y - 0.5) / 2).abs() / (0.4 + size / 3)
    radius, half_side = (x**2 + y**2).sqrt(), torch.maximum(x, y)
    shapes = [
        radius < 1,
        (radius < 1) & (radius > 0.6),
        half_side < 1,
        (half_side < 1) & (torch.minimum(x, y) < 0.3),
    ]
    labels = torch.randint(len(shapes), [count], device=DEVICE)
    pictures = torch.stack(shapes, 1)[torch.arange(count, device=DEVICE), labels, None].float()
    return pictures + torch.randn_like(pictures) / 3, labels


def stage(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
        nn.MaxPool2d(2),
    )


def main() -> None:
    torch.manual_seed(0)
    model = nn.Sequential(
        stage(1, 16), stage(16, 32), stage(32, 32), nn.Flatten(), nn.Dropout(0.1), nn.Linear(288, 4)
    ).to(DEVICE)
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3)
    for step in range(1, 151):
        pictures, labels = drawings(64)
        loss = nn.functional.cross_entropy(model(pictures), labels)
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        if step % 50 == 0:
            print(f"Step {step}: loss {loss.item():.3f}")

    pictures, labels = drawings(1000)
    with torch.no_grad():
        right = model.eval()(pictures).argmax(1) == labels
    print(f"Right on new pictures: {right.float().mean().item():.1%}")


if __name__ == "__main__":
    main()
