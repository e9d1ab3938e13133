"""What the checker costs llama.cpp, in time and in peak memory."""

import os
import resource
import statistics
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import llama_models

from .language_model import load, one_pass, sample_tokens
from .pages import table
from .timing import undisturbed

ROUNDS = 5


def costs(path: Path, checked: bool) -> list[float]:
    """Seconds for each token of a prompt and of decoding, and the peak resident size."""
    os.environ |= {"FOOTHILL_CHECK": str(int(checked)), "FOOTHILL_CHECK_OFF": "leak,order"}
    model = load(path, on_device=True)
    tokens = sample_tokens(model)
    one_pass(model, tokens)
    times = [1 / rate for rate in one_pass(model, tokens)]
    return [*times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]


def in_new_process(path: Path, checked: bool) -> list[float]:
    """The checker is switched on only as a process starts."""
    # A spawned process would start with this one's peak resident size.
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        return process.submit(costs, path, checked).result()


def ratios(path: Path) -> list[str]:
    def one_round() -> list[float]:
        plain, checked = (in_new_process(path, checked) for checked in (False, True))
        return [after / before for before, after in zip(plain, checked, strict=True)]

    rounds = [undisturbed(one_round) for _ in range(ROUNDS)]
    return [f"{statistics.median(column):.2f}x" for column in zip(*rounds, strict=True)]


def main() -> None:
    model = llama_models.Model.published(llama_models.SMOL_LM)
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [name, *ratios(model.write(Path(folder, f"{name}.gguf"), name))]
            for name in ("F16", "Q8_0")
        ]
    print(table(["Weights", "Prompt time", "Decode time", "Peak memory"], rows))


if __name__ == "__main__":
    main()
