"""A llama.cpp program. Usage: llama_program.py MODEL cpu|device flash|plain logits|answer"""

import json
import sys

import llama_models

PROMPT_LENGTH, DECODED = 40, 6
QUESTION = "What is the capital of France?"


def logits(model):
    """Of a prompt that is taken at once, and then of single tokens."""
    tokens = [7 * k * k % model.n_vocab() for k in range(PROMPT_LENGTH + DECODED)]
    model.eval(tokens[:PROMPT_LENGTH])
    for token in tokens[PROMPT_LENGTH:]:
        model.eval([token])
    return model.scores[: len(tokens)].tolist()


def answer(model):
    prompt = f"<|im_start|>user\n{QUESTION}<|im_end|>\n<|im_start|>assistant\n"
    return model(prompt, max_tokens=24, temperature=0)["choices"][0]["text"]


if __name__ == "__main__":
    path, place, attention, job = sys.argv[1:]
    options = {"flash_attn": attention == "flash", "logits_all": job == "logits", "verbose": True}
    model = llama_models.load(path, place == "device", **options)
    print(json.dumps({"logits": logits, "answer": answer}[job](model)))
