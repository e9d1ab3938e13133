"""llama.cpp's Ascend back end computes on Foothill what its CPU back end does."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import torch

import llama_models

LAYERS, WIDTH, KEY_WIDTH, HIDDEN, VOCABULARY = 3, 256, 128, 608, 500
PRODUCTS = {"F16": "Mm", "Q8_0": "WeightQuantBatchMatmulV2", "Q4_0": "WeightQuantBatchMatmulV2"}
# Mean squared error over mean square. The CPU back end rounds activations to the halves or the
# bytes that suit its weights, and the Ascend one to halves. 5e-4 is ggml's limit for one product.
MOST_ERROR = {"F16": 1e-5, "Q8_0": 5e-4, "Q4_0": 5e-4}


def random_llama():
    torch.manual_seed(0)
    shapes = {
        "model.embed_tokens": (VOCABULARY, WIDTH),
        "model.norm": (WIDTH,),
        "lm_head": (VOCABULARY, WIDTH),
    }
    for layer in range(LAYERS):
        for name, shape in {
            "input_layernorm": (WIDTH,),
            "self_attn.q_proj": (WIDTH, WIDTH),
            "self_attn.k_proj": (KEY_WIDTH, WIDTH),
            "self_attn.v_proj": (KEY_WIDTH, WIDTH),
            "self_attn.o_proj": (WIDTH, WIDTH),
            "post_attention_layernorm": (WIDTH,),
            "mlp.gate_proj": (HIDDEN, WIDTH),
            "mlp.up_proj": (HIDDEN, WIDTH),
            "mlp.down_proj": (WIDTH, HIDDEN),
        }.items():
            shapes[f"model.layers.{layer}.{name}"] = shape
    weights = {
        f"{name}.weight": torch.randn(shape) / 24 + (len(shape) == 1)
        for name, shape in shapes.items()
    }
    weights["model.embed_tokens.weight"] *= 24
    config = {
        "vocab_size": VOCABULARY,
        "max_position_embeddings": 1024,
        "num_hidden_layers": LAYERS,
        "hidden_size": WIDTH,
        "intermediate_size": HIDDEN,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-5,
        "rope_theta": 1e4,
    }
    return llama_models.Model(config, weights)


def run(*arguments, devices=1):
    """The program's result, the launches that Foothill logged, and the devices with weights."""
    finished = subprocess.run(
        [sys.executable, Path(__file__).with_name("llama_program.py"), *arguments],
        env=os.environ | {"ASCEND_GLOBAL_LOG_LEVEL": "0", "FOOTHILL_DEVICES": str(devices)},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr[-2000:]
    return (
        json.loads(finished.stdout),
        Counter(re.findall(r"foothill: aclnn(\w+) is launched", finished.stderr)),
        set(re.findall(r"CANN(\d+) model buffer size", finished.stderr)),
    )


@pytest.mark.parametrize("attention", ["flash", "plain"])
@pytest.mark.parametrize("weight_type", PRODUCTS)
def test_logits(tmp_path, weight_type, attention):
    path = random_llama().write(tmp_path / "random.gguf", weight_type)
    expected, launches, _ = run(path, "cpu", attention, "logits")
    assert not launches

    for devices in (1, 2):
        found, launches, used = run(path, "device", attention, "logits", devices=devices)
        errors = (torch.tensor(found) - torch.tensor(expected)).square().mean(1)
        assert errors.max() / torch.tensor(expected).square().mean() < MOST_ERROR[weight_type]
        passes = 7
        assert launches[PRODUCTS[weight_type]] == passes * (7 * LAYERS + 1)
        weighing = "FusedInferAttentionScoreV2" if attention == "flash" else "Softmax"
        assert launches[weighing] == passes * LAYERS
        assert len(used) == devices


@pytest.mark.parametrize("weight_type", ["F16", "Q8_0"])
def test_real_model(tmp_path, weight_type):
    path = llama_models.Model.published(llama_models.SMOL_LM).write(
        tmp_path / "real.gguf", weight_type
    )
    expected, *_ = run(path, "cpu", "flash", "answer")
    assert "Paris" in expected
    for devices in (1, 2):
        answer, launches, used = run(path, "device", "flash", "answer", devices=devices)
        print(f"{weight_type} on {devices} devices: {answer}")
        assert answer == expected
        assert launches[PRODUCTS[weight_type]] > 0
        assert len(used) == devices
