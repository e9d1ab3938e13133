"""llama.cpp on Foothill beside its own CPU back end, in tokens each second."""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import llama_models

from .pages import table
from .timing import undisturbed

THREADS = 2
PROMPT_TOKENS, DECODED_TOKENS = 256, 48
MOST_ERROR = 0.02


def last_logits(model: Any) -> Any:
    return np.ctypeslib.as_array(model._ctx.get_logits(), [model.n_vocab()]).copy()


def timed(count: int, work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def one_pass(model: Any, tokens: list[int]) -> tuple[float, float]:
    """The rates for a prompt, and for single tokens after it. Asking for logits waits for them."""

    def take(*pieces: list[int]) -> None:
        for piece in pieces:
            model.eval(piece)
            last_logits(model)

    model.reset()
    singles = [[token] for token in tokens[PROMPT_TOKENS:]]
    return (
        timed(PROMPT_TOKENS, partial(take, tokens[:PROMPT_TOKENS])),
        timed(DECODED_TOKENS, partial(take, *singles)),
    )


def load(path: Path, on_device: bool) -> Any:
    options = {"n_threads": THREADS, "n_threads_batch": THREADS, "flash_attn": True}
    return llama_models.load(path, on_device, **options)


def sample_tokens(model: Any) -> list[int]:
    text = (Path(__file__).parents[1] / "LICENSE").read_text()
    return list(model.tokenize(" ".join(text.split()).encode())[: PROMPT_TOKENS + DECODED_TOKENS])


def compare(path: Path, rounds: int) -> list[str]:
    models = [load(path, on_device) for on_device in (True, False)]
    tokens = sample_tokens(models[0])

    def one_round() -> list[tuple[float, float]]:
        rates = {k: one_pass(models[k], tokens) for k in random.sample(range(2), 2)}
        return [rates[0], rates[1]]

    one_round()
    ours, theirs = map(last_logits, models)
    assert np.square(ours - theirs).mean() < MOST_ERROR * theirs.var(), "the logits differ"

    results = [undisturbed(one_round) for _ in range(rounds)]
    cells = []
    for phase in range(2):
        cells += [f"{statistics.median(r[k][phase] for r in results):.0f}" for k in range(2)]
        cells += [f"{statistics.median(r[0][phase] / r[1][phase] for r in results):.2f}x"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.language_model", description=__doc__)
    parser.add_argument("--types", nargs="+", default=["F16", "Q8_0", "Q4_0"])
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    model = llama_models.Model.published(llama_models.SMOL_LM)
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [name, *compare(model.write(Path(folder, f"{name}.gguf"), name), arguments.rounds)]
            for name in arguments.types
        ]
    columns = ["Prompt: Foothill", "CPU back end", "Ratio", "Decode: Foothill", "CPU back end"]
    print(table(["Weights", *columns, "Ratio"], rows))


if __name__ == "__main__":
    main()
