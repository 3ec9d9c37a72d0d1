"""Other ways to put the same calls to the same model. Each is set up, and then yields what is to be timed."""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import ContinuousBatchingConfig, GenerationConfig

from benchmarks.mt_bench import on_mt_bench
from harness.judges.transformers.loading import Loaded
from harness.judges.transformers.vocabulary import Vocabulary
from harness.trials.exchange import Call, Reply, Request
from tests.support.engines import llama_server

Answered = list[tuple[Call, Reply]]
"""The calls, each with our reply."""
Ready = Iterator[Callable[[], list[Reply]]]


def answer(judge: Any, calls: list[Call]) -> list[Reply]:
    replies: dict[str, Reply] = {}
    judge.answer(calls, lambda call, reply: replies.update({call.key: reply}))
    return [replies[call.key] for call in calls]


@contextmanager
def generate_loop(loaded: Loaded, work: Answered) -> Ready:
    """The obvious way: one `generate` call a trial, under the same constraints."""
    model, tokenizer, _ = loaded
    stop = tokenizer.eos_token_id
    vocabulary = Vocabulary(tokenizer, model.config.vocab_size, [stop])
    model.generation_config = GenerationConfig(do_sample=False, eos_token_id=stop, pad_token_id=stop)

    def reply(request: Request) -> Reply:
        prompt = torch.tensor([_tokens(tokenizer, request)], device=model.device)
        constraint = vocabulary.constraint(request, after_thinking=False)

        def mask(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            return logits.where(torch.from_numpy(constraint.allowed()).to(logits.device), -math.inf)

        def complete(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            constraint.take([int(tokens[0, -1])])
            return torch.tensor([constraint.complete], device=tokens.device)

        found = model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=request.max_tokens,
            logits_processor=[mask] if constraint else [],
            stopping_criteria=[complete] if constraint else [],
            output_logits=True,
            return_dict_in_generate=True,
        )
        first = found.logits[0][0].log_softmax(-1)
        read = request.symbols if request.readout == "logits" else ()
        logprobs = tuple((symbol, float(first[tokenizer.convert_tokens_to_ids(symbol)])) for symbol in read)
        return Reply(tokenizer.decode(found.sequences[0, prompt.shape[1] :]), logprobs=logprobs)

    yield lambda: [reply(call.request) for call, _ in work]


@contextmanager
def continuous_batching(loaded: Loaded, work: Answered) -> Ready:
    """It is spared the constraints and the codes' probabilities, and writes as many tokens as we did."""
    model, tokenizer, _ = loaded
    # It shares whole pages only, so smaller ones than its default of 256 tokens serve it better here.
    sizes = ContinuousBatchingConfig(page_size=32, num_blocks=4096 if model.device.type == "cuda" else 512)
    sizes.max_batch_tokens = 2048 if model.device.type == "cuda" else 256
    greedy = GenerationConfig(do_sample=False, eos_token_id=-1)

    def run() -> list[Reply]:
        prompts = ((_tokens(tokenizer, call.request), ours.reply_tokens) for call, ours in work)
        names = [manager.add_request(prompt, max_new_tokens=length) for prompt, length in prompts]
        results = {result.request_id: result for result in (manager.get_result(timeout=3600) for _ in names)}
        assert not any(result.error for result in results.values())
        return [Reply(tokenizer.decode(results[name].generated_tokens)) for name in names]

    with model.continuous_batching_context_manager(greedy, continuous_batching_config=sizes) as manager:
        yield run


@contextmanager
def llama_cpp(loaded: Loaded, work: Answered) -> Ready:
    """Through our own client. Calls that share a prefix go to one slot in turn, and long replies have a slot each."""
    requests = [call.request for call, _ in work]
    slots = 1 if any(request.symbols for request in requests) else len(work)
    with (
        tempfile.TemporaryDirectory() as folder,
        llama_server(Path(folder) / "log", context=8192 // slots, threads=torch.get_num_threads(), slots=slots) as url,
    ):
        settings = {"name": "j", "backend": "llama.cpp", "base_url": url, "model": "m", "concurrency": slots}
        with closing(on_mt_bench(settings, sample={"items": 2}).judges["j"]) as judge:
            judge.preflight(requests)
            yield lambda: answer(judge, [call for call, _ in work])


def _tokens(tokenizer: Any, request: Request) -> list[int]:
    turns = [message._asdict() for message in request.messages]
    text = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True) + request.prefill
    return tokenizer.encode(text, add_special_tokens=False)
