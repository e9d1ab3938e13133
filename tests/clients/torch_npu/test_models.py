"""Models give on Foothill what they give on the CPU."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_models

LANGUAGE_MODELS = {
    "GPT-2": lambda: torch_models.gpt2(vocab_size=500, n_embd=96, n_layer=2, n_head=4),
    "Llama": torch_models.small_llama,
}
NEW_TOKENS = 12

# A model with a given dropout, its inputs, and an operator that its gradients need.
TRAINED = {
    "MLP": (lambda _: torch_models.perceptron(40, 64), lambda: torch.randn(32, 40), "TanhBackward"),
    "CNN": (
        lambda share: torch_models.convolutional(16, share),
        lambda: torch.randn(32, 3, 16, 16),
        "ConvolutionBackward",
    ),
    "transformer": (
        lambda share: torch_models.Transformer(32, 2, share),
        lambda: torch.randint(100, (32, 20)),
        "FlashAttentionScoreGrad",
    ),
}


def generate(model, device, **options):
    """Two prompts, of which one is padded."""
    tokens = torch.arange(1, 15).reshape(2, 7) * 31
    mask = torch.ones_like(tokens)
    mask[0, :3] = 0
    return model.to(device).generate(
        tokens.to(device),
        attention_mask=mask.to(device),
        max_new_tokens=NEW_TOKENS,
        output_logits=True,
        return_dict_in_generate=True,
        **options,
    )


@pytest.mark.parametrize("name", LANGUAGE_MODELS)
def test_greedy_generation(name, launches):
    model = LANGUAGE_MODELS[name]()
    expected, found = (generate(model, device, do_sample=False) for device in ("cpu", "npu"))
    assert launches()["FlashAttentionScore"] == 2 * NEW_TOKENS
    assert torch.equal(found.sequences.cpu(), expected.sequences)
    torch.testing.assert_close(
        found.logits, expected.logits, check_device=False, rtol=1e-5, atol=2e-5
    )


@pytest.mark.parametrize("name", LANGUAGE_MODELS)
def test_sampled_generation(name, launches):
    """The random numbers are not the CPU's, so the CPU judges the tokens that were drawn."""
    model = LANGUAGE_MODELS[name]()
    found = generate(model, "npu", do_sample=True, top_k=5, top_p=0.95, temperature=0.8)
    assert launches()["Multinomial"] == NEW_TOKENS
    tokens = found.sequences[1].cpu()
    logits = model.cpu()(tokens[None]).logits[0, -NEW_TOKENS - 1 : -1]
    torch.testing.assert_close(torch.stack(found.logits)[:, 1].cpu(), logits, rtol=1e-5, atol=2e-5)
    ranks = (logits > logits.gather(1, tokens[-NEW_TOKENS:, None])).sum(1)
    assert 0 < ranks.max() < 5


@torch.no_grad()
def test_resnet(launches):
    model, images = torch_models.resnet18(), torch.randn(2, 3, 224, 224)
    expected = model(images).logits
    found = model.npu()(images.npu()).logits
    assert launches()["Convolution"] == 20
    torch.testing.assert_close(found.cpu(), expected, rtol=1e-5, atol=1e-5 * expected.abs().max())


def train(name, dropout, optimiser, autocast, steps):
    """Yields the losses and the trained weights: on the CPU, and then on Foothill."""
    make_model, make_inputs, _ = TRAINED[name]
    for device in ("cpu", "npu"):
        torch.manual_seed(0)
        model = make_model(dropout).to(device)
        batch = make_inputs().to(device), torch.randint(torch_models.CLASSES, [32]).to(device)
        stepper = torch_models.OPTIMISERS[optimiser](model.parameters())
        losses = [torch_models.training_step(model, stepper, batch, autocast) for _ in range(steps)]
        yield torch.tensor(losses), model.cpu().state_dict()


@pytest.mark.parametrize("autocast", [False, True], ids=["float32", "bfloat16"])
@pytest.mark.parametrize("optimiser", torch_models.OPTIMISERS)
@pytest.mark.parametrize("name", TRAINED)
def test_training_follows_the_cpu(name, optimiser, autocast, launches):
    (expected, on_cpu), (found, on_device) = train(name, 0, optimiser, autocast, steps=6)
    counts = launches()
    assert counts["NLLLossBackward"] == 6
    assert counts[TRAINED[name][2]] >= 6
    assert any(operator.startswith("Foreach") for operator in counts)

    # The two devices round to bfloat16 at different places. Its last place is 2^-7.
    torch.testing.assert_close(found, expected, rtol=2**-7 if autocast else 1e-5, atol=0)
    if not autocast:
        torch.testing.assert_close(on_device, on_cpu, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("autocast", [False, True], ids=["float32", "bfloat16"])
@pytest.mark.parametrize("name", ["CNN", "transformer"])
def test_training_with_dropout_learns_as_fast(name, autocast, launches):
    """The masks are not the CPU's, so only the course of the loss can be compared."""
    (expected, _), (found, _) = train(name, 0.1, "AdamW", autocast, steps=30)
    assert launches()["DropoutDoMask"] >= 60
    assert found[-5:].mean() < 0.7 * found[0]
    assert found.mean().item() == pytest.approx(expected.mean().item(), rel=0.05)


def test_the_example_learns():
    example = Path(__file__).parents[3] / "examples" / "train_shapes.py"
    printed = subprocess.run([sys.executable, example], check=True, capture_output=True, text=True)
    assert float(printed.stdout.split()[-1].rstrip("%")) > 90
