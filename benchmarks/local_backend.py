"""The transformers backend beside one `generate` call per trial, on MT-Bench pairs in two orders and three formats.

Usage: .venv/bin/python benchmarks/local_backend.py                           SmolLM2-135M in float32
       .venv/bin/python benchmarks/local_backend.py --random 8b --items 100   on a GPU, with no download

Targets: in float32 on a CPU, 2.5 times faster, with probabilities within 1e-4; on a GPU with the 8B model, 7 times
faster, and within 2 times of the floor.

The corpus is read from HARNESS_DATA if it is there, and else downloaded.
"""

import argparse
import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig, LlamaConfig

from benchmarks.mt_bench import on_mt_bench
from harness.config.local_judges import TransformersConfig
from harness.judges.judge import Capabilities
from harness.judges.transformers.hardware import choose_device, native_dtype
from harness.judges.transformers.loading import Loaded, load, quiet
from harness.judges.transformers.runner import Runner
from harness.judges.transformers.source import Source
from harness.judges.transformers.vocabulary import Vocabulary
from harness.sweep.schedule import Schedule
from harness.trials.exchange import Call, Reply, Request

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHAPE_KEYS = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads")
SHAPES = {"8b": (32, 4096, 14336, 32, 8), "tiny": (2, 64, 128, 4, 2)}
VOCABULARY = 128256
WARM_UP = 6
"""The calls of one item, which are not timed."""

T = TypeVar("T")


def random_model(shape: str, dtype: str) -> Loaded:
    """Random weights take as long as trained ones."""
    tokenizer = AutoTokenizer.from_pretrained(SMALL)
    sizes = dict(zip(SHAPE_KEYS, SHAPES[shape], strict=True))
    config = LlamaConfig(
        **sizes, vocab_size=VOCABULARY, max_position_embeddings=16384, eos_token_id=tokenizer.eos_token_id
    )
    torch.manual_seed(0)
    with torch.device(choose_device("auto")):
        model = AutoModelForCausalLM.from_config(config, dtype=getattr(torch, dtype))
    return Loaded(model.eval(), tokenizer, f"a random {shape} Llama")


class GenerateLoop:
    """The obvious way to put a trial to a model, under the same constraints."""

    def __init__(self, loaded: Loaded) -> None:
        self.model, self.tokenizer, _ = loaded
        stop = self.tokenizer.eos_token_id
        self.vocabulary = Vocabulary(self.tokenizer, self.model.config.vocab_size, [stop])
        self.model.generation_config = GenerationConfig(do_sample=False, eos_token_id=stop, pad_token_id=stop)

    def reply(self, request: Request) -> Reply:
        turns = [message._asdict() for message in request.messages]
        text = self.tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True) + request.prefill
        prompt = self.tokenizer(text, add_special_tokens=False, return_tensors="pt").to(self.model.device)
        constraint = self.vocabulary.constraint(request, after_thinking=False)

        def mask(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            return logits.where(torch.from_numpy(constraint.allowed()).to(logits.device), -math.inf)

        def complete(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            constraint.take([int(tokens[0, -1])])
            return torch.tensor([constraint.complete], device=tokens.device)

        found = self.model.generate(
            **prompt,
            max_new_tokens=request.max_tokens,
            logits_processor=[mask] if constraint else [],
            stopping_criteria=[complete] if constraint else [],
            output_logits=True,
            return_dict_in_generate=True,
        )
        first = found.logits[0][0].log_softmax(-1)
        read = request.symbols if request.readout == "logits" else ()
        logprobs = tuple((symbol, float(first[self.tokenizer.convert_tokens_to_ids(symbol)])) for symbol in read)
        return Reply(self.tokenizer.decode(found.sequences[0, prompt.input_ids.shape[1] :]), logprobs=logprobs)


def timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.perf_counter()
    result = work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return result, time.perf_counter() - started


def floor_seconds(model: Any, tokens: int) -> float:
    """What the layers' matrix products alone take for this many tokens, in batches large enough for full speed."""
    rows = 8192 if model.device.type == "cuda" else 512
    layers = [layer for layer in model.get_decoder().modules() if isinstance(layer, torch.nn.Linear)]
    widths = {layer.in_features for layer in layers}
    inputs = {width: torch.randn(rows, width, dtype=model.dtype, device=model.device) for width in widths}

    def multiply() -> None:
        for layer in layers:
            layer(inputs[layer.in_features])

    return min(timed(multiply)[1] for _ in range(3)) * tokens / rows


def answer(runner: Runner, calls: list[Call]) -> list[Reply]:
    replies: dict[str, Reply] = {}
    runner.answer(calls, lambda call, reply: replies.update({call.key: reply}))
    return [replies[call.key] for call in calls]


def shares(reply: Reply) -> list[float]:
    """The codes' probabilities, as the harness reads them: summing to 1."""
    raw = [math.exp(logprob) for _, logprob in sorted(reply.logprobs)]
    return [probability / sum(raw) for probability in raw]


def compare(loaded: Loaded, settings: TransformersConfig, items: int) -> None:
    design = on_mt_bench(settings.model_dump(exclude_unset=True), sample={"items": items + 1})
    calls = [trial.call for trial in Schedule(design, "", Capabilities())]
    warm_up, calls = calls[:WARM_UP], calls[WARM_UP:]
    loop = GenerateLoop(loaded)
    for call in warm_up[:3]:
        loop.reply(call.request)
    expected, slow = timed(lambda: [loop.reply(call.request) for call in calls])
    runner = Runner(loaded, settings)
    answer(runner, warm_up[:3])
    found, fast = timed(lambda: answer(runner, calls))

    lengths = [reply.prompt_tokens for reply in found]
    computed = sum(reply.prompt_tokens - reply.cached_tokens + reply.reply_tokens - 1 for reply in found)
    floor = floor_seconds(loaded.model, computed)
    pairs = list(zip(expected, found, strict=True))
    gap = max(abs(a - b) for one, other in pairs for a, b in zip(shares(one), shares(other), strict=True))
    print(f"{loaded.name}, {loaded.model.dtype} on {loaded.model.device}")
    print(f"{len(calls)} trials; prompts of {min(lengths):,} to {max(lengths):,} tokens, {sum(lengths):,} in all")
    print(f"generate loop         {slow:7.2f} s")
    print(f"backend               {fast:7.2f} s   {slow / fast:.2f} times faster; it computed {computed:,} tokens")
    print(f"matrix-product floor  {floor:7.2f} s   the backend takes {fast / floor:.2f} times that")
    print(f"same text in {sum(one.text == other.text for one, other in pairs)} of {len(pairs)} replies")
    print(f"largest difference in a code's probability: {gap:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--items", type=int, default=4)
    parser.add_argument("--random", choices=SHAPES, help="a Llama of this size with random weights")
    parser.add_argument("--batch-tokens", type=int)
    given = parser.parse_args()
    settings = TransformersConfig(name="bench", backend="transformers", model=SMALL, batch_tokens=given.batch_tokens)
    with quiet(), torch.inference_mode():
        if given.random:
            loaded = random_model(given.random, native_dtype("auto"))
        else:
            loaded = load(Source(SMALL), settings, "float32")
        compare(loaded, settings, given.items)


if __name__ == "__main__":
    main()
