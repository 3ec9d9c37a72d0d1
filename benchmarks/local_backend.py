"""The transformers backend beside llama-server, transformers' continuous batching and one `generate` call a trial.

    python benchmarks/local_backend.py                            SmolLM2-135M in float32; needs scripts/setup-llama
    python benchmarks/local_backend.py --random 8b --items 100 --replies 64 --peers batching generate    on a GPU

There are two workloads: MT-Bench pairs in both orders and three formats, and long replies to MT-Bench's questions.
On a CPU, times are CPU seconds, a server's included; on a GPU, they are by the clock. Loading is not timed.
"""

import argparse
import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

import psutil
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from benchmarks.local_peers import answer, continuous_batching, generate_loop, llama_cpp
from benchmarks.mt_bench import on_mt_bench
from harness.config.local_judges import TransformersConfig
from harness.judges.judge import Capabilities
from harness.judges.transformers.hardware import choose_device, native_dtype
from harness.judges.transformers.loading import Loaded, load, quiet
from harness.judges.transformers.runner import Runner
from harness.judges.transformers.source import Source
from harness.sweep.schedule import Schedule
from harness.trials.exchange import Call, Message, Reply, Request

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHAPE_KEYS = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads")
SHAPES = {"8b": (32, 4096, 14336, 32, 8), "tiny": (2, 64, 128, 4, 2)}
VOCABULARY = 128256
PEERS = {"llama-server": llama_cpp, "batching": continuous_batching, "generate": generate_loop}
LONG_REPLY = 192
WARM_UP = Call("0", 0, Request((Message("user", "Warm up."),), tuple("12"), "choice"))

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


def clock() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
        return time.perf_counter()
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def timed(work: Callable[[], T]) -> tuple[T, float]:
    started = clock()
    return work(), clock() - started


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


def workloads(settings: TransformersConfig, items: int, replies: int) -> dict[str, list[Call]]:
    design = on_mt_bench(settings.model_dump(exclude_unset=True), sample={"items": items})
    questions = design.corpus.items.query("turn == '1'")["prompt"].unique()[:replies]
    long = (Request((Message("user", question),), (), max_tokens=LONG_REPLY) for question in questions)
    return {
        "three formats": [trial.call for trial in Schedule(design, "", Capabilities())],
        "long replies": [Call(f"{number:08x}", number, request) for number, request in enumerate(long)],
    }


def likeness(ours: list[Reply], theirs: list[Reply], stop: str) -> str:
    def shares(reply: Reply) -> list[float]:
        raw = [math.exp(dict(reply.logprobs).get(code, -math.inf)) for code in "12345"]
        return [probability / sum(raw) for probability in raw]

    pairs = list(zip(ours, theirs, strict=True))
    same = sum(one.text == other.text.removesuffix(stop) for one, other in pairs)
    gaps = [abs(a - b) for pair in pairs if pair[1].logprobs for a, b in zip(*map(shares, pair), strict=True)]
    return f"same text in {same} of {len(pairs)}" + (f"; probabilities within {max(gaps):.1e}" if gaps else "")


def compare(loaded: Loaded, settings: TransformersConfig, calls: list[Call], peers: list[str]) -> None:
    own, runner = loaded.model.config._attn_implementation, Runner(loaded, settings)
    answer(runner, [WARM_UP])
    found, ours = timed(lambda: answer(runner, calls))
    # The peers get the model as it came.
    runner = None
    loaded.model.set_attn_implementation(own)
    for module in loaded.model.modules():
        vars(module).pop("forward", None)

    read, written = sum(reply.prompt_tokens for reply in found), sum(reply.reply_tokens for reply in found)
    computed = read + written - sum(reply.cached_tokens + 1 for reply in found)
    floor = floor_seconds(loaded.model, computed)
    print(f"  {len(calls)} calls, with {read:,} tokens in and {written:,} out, of which we computed {computed:,}")
    print(f"  {'backend':14}{ours:7.2f} s   {ours / floor:.2f} times the matrix products in large batches", flush=True)
    for name in peers:
        with PEERS[name](loaded, list(zip(calls, found, strict=True))) as run:
            replies, theirs = timed(run)
        alike = likeness(found, replies, loaded.tokenizer.eos_token)
        print(f"  {name:14}{theirs:7.2f} s   {theirs / ours:.2f} times ours; {alike}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--items", type=int, default=4, help="pairs in the first workload")
    parser.add_argument("--replies", type=int, default=4, help="long replies in the second")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--random", choices=SHAPES, help="a Llama of this size with random weights")
    parser.add_argument("--batch-tokens", type=int)
    given = parser.parse_args()
    settings = TransformersConfig(name="bench", backend="transformers", model=SMALL, batch_tokens=given.batch_tokens)
    with quiet(), torch.no_grad():
        if given.random:
            loaded = random_model(given.random, native_dtype("auto"))
        else:
            loaded = load(Source(SMALL), settings, "float32")
        print(f"{loaded.name}, {loaded.model.dtype} on {loaded.model.device}")
        for name, calls in workloads(settings, given.items, given.replies).items():
            if calls:
                print(name)
                compare(loaded, settings, calls, given.peers)


if __name__ == "__main__":
    main()
