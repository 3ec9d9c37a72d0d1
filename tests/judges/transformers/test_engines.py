import random

import pytest
import torch

from harness.judges.transformers import shared_engine
from harness.judges.transformers.plain_engine import PlainEngine
from harness.judges.transformers.shared_engine import SharedEngine
from harness.trials.exchange import Call
from tests.support.tiny_models import CODES, ask, replies_of, runner_for, tiny_model

MIXED = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
LONG_ROPE = {"rope_type": "longrope", "rope_theta": 1e4, "short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
ARCHITECTURES = [
    ("llama", {}, SharedEngine),
    ("gpt2", {"num_key_value_heads": 4}, SharedEngine),
    ("mistral", {"sliding_window": 8}, SharedEngine),
    ("gemma3_text", MIXED, SharedEngine),
    ("qwen3_moe", {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}, SharedEngine),
    ("gemma2", MIXED | {"attn_logit_softcapping": 0.5}, PlainEngine),
    ("lfm2", {"layer_types": ["conv", "full_attention"]}, PlainEngine),
    ("phi3", {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 40}, PlainEngine),
    ("bloom", {}, PlainEngine),
    ("mamba", {"intermediate_size": 64, "state_size": 4}, PlainEngine),
]


def branching(count, seed=0):
    """Texts of uneven length, each of which leaves an earlier one at some point."""
    rng, texts = random.Random(seed), ["the opening that all share"]
    while len(texts) < count:
        stem = rng.choice(texts)
        texts.append(stem[: rng.randint(4, len(stem))] + "".join(rng.choices("abcd ", k=rng.choice([0, 3, 40]))))
    return texts


@torch.inference_mode()
def alone(loaded, request):
    """The slow, obvious twin: a whole forward pass for each token. Gives the reply, or the codes' log-probabilities."""
    model, tokenizer, _ = loaded
    prompt = tokenizer.encode(f"<|user|>{request.messages[0].content}<|end|><|assistant|>{request.prefill}")
    reply = []
    while len(reply) < request.max_tokens:
        logits = model(torch.tensor([prompt + reply]), use_cache=False).logits[0, -1]
        if request.readout == "logits":
            return logits.log_softmax(-1)[tokenizer.convert_tokens_to_ids(list(CODES))].tolist()
        if logits.argmax() == tokenizer.eos_token_id:
            break
        reply.append(int(logits.argmax()))
    return tokenizer.decode(reply)


def assert_same(requests, replies, expected):
    for request, reply, wanted in zip(requests, replies, expected, strict=True):
        if request.readout == "logits":
            assert [logprob for _, logprob in reply.logprobs] == pytest.approx(wanted, abs=2e-4)
        else:
            assert reply.text == wanted


def mixed_requests(count, seed=0):
    kinds = ({"max_tokens": 3}, {"readout": "logits", "prefill": "p:"}, {"readout": "logits"})
    return [ask(text, **kind) for text in branching(count, seed) for kind in kinds]


@pytest.mark.parametrize(("kind", "settings", "engine"), ARCHITECTURES, ids=[row[0] for row in ARCHITECTURES])
def test_each_architecture_replies_as_it_does_alone(kind, settings, engine):
    loaded, requests = tiny_model(kind, **settings), mixed_requests(6)
    expected = [alone(loaded, request) for request in requests]
    runner = runner_for(loaded, batch_tokens=64)
    assert isinstance(runner.engine, engine)
    assert_same(requests, replies_of(runner, requests), expected)


@pytest.mark.parametrize(("batch_tokens", "memory"), [(1, 1), (50, 60_000), (5000, 1 << 22)])
def test_replies_do_not_depend_on_the_batch_or_on_what_was_dropped(monkeypatch, batch_tokens, memory):
    monkeypatch.setattr(shared_engine, "_HOST_BYTES", memory)
    loaded, requests = tiny_model(), mixed_requests(20, seed=batch_tokens)
    expected = [alone(loaded, request) for request in requests]
    assert_same(requests, replies_of(runner_for(loaded, batch_tokens=batch_tokens), requests), expected)


@pytest.mark.parametrize("memory", [1, 1 << 22])
def test_guesses_save_passes_and_change_no_reply(monkeypatch, memory):
    monkeypatch.setattr(shared_engine, "_HOST_BYTES", memory)
    # With small weights, a reply often repeats itself, and often breaks off doing so.
    loaded, passes = tiny_model("mistral", sliding_window=8, initializer_range=0.06), []
    requests = [ask(text, max_tokens=60) for text in ("abab", "abab", "abc abc")]
    expected = [alone(loaded, request) for request in requests]
    loaded.model.register_forward_pre_hook(lambda *_: passes.append(1))

    def run(**settings):
        loaded.model.set_attn_implementation("sdpa")
        runner = runner_for(loaded, **settings)
        passes.clear()
        return [reply.text for reply in replies_of(runner, requests)], len(passes)

    (greedy, fewer), (sampled, _) = run(), run(temperature=0.05)
    monkeypatch.setattr(shared_engine, "_CHEAP_ROWS", 0)
    assert (greedy, sampled) == (expected, run(temperature=0.05)[0])
    assert fewer < 0.9 * run()[1]


def test_each_prefix_goes_through_the_model_once():
    loaded, texts, seen = tiny_model(), branching(30), []
    runner = runner_for(loaded, batch_tokens=10_000)
    loaded.model.get_input_embeddings().register_forward_pre_hook(lambda _, given: seen.append(given[0].numel()))
    replies = replies_of(runner, [ask(text, readout="logits") for text in texts])
    prompts = [loaded.tokenizer.encode(f"<|user|>{text}<|end|><|assistant|>") for text in texts]
    prefixes = {tuple(prompt[:end]) for prompt in prompts for end in range(1, len(prompt) + 1)}
    assert sum(seen) == len(prefixes) == sum(reply.prompt_tokens - reply.cached_tokens for reply in replies)


def test_a_later_pass_reuses_what_finished_calls_computed():
    requests = [ask("x" * 50 + closing, readout="logits") for closing in ("a", "bb", "ccc")]
    replies = replies_of(runner_for(tiny_model(), batch_tokens=1), requests)
    assert [reply.cached_tokens for reply in replies] == [0, 51, 51]


def test_replies_arrive_while_calls_are_still_to_be_taken():
    taken, delivered_at = [], []
    calls = (taken.append(number) or Call("0", number, ask(f"{number} " * 9, max_tokens=1)) for number in range(100))
    runner_for(tiny_model(), batch_tokens=64).answer(calls, lambda *_: delivered_at.append(len(taken)))
    assert delivered_at[0] < 50


def test_an_interrupted_pass_leaves_nothing_half_computed():
    loaded, requests = tiny_model(), mixed_requests(4)
    expected = [alone(loaded, request) for request in requests]
    runner = runner_for(loaded)

    def interrupt(*_):
        raise KeyboardInterrupt

    with loaded.model.model.layers[1].register_forward_pre_hook(interrupt), pytest.raises(KeyboardInterrupt):
        replies_of(runner, requests)
    assert_same(requests, replies_of(runner, requests), expected)


def test_a_model_that_mixes_tokens_outside_attention_is_caught_by_trial():
    loaded = tiny_model()
    loaded.model.model.layers[0].mlp.register_forward_hook(lambda _, __, states: states.cumsum(1))
    assert isinstance(runner_for(loaded).engine, PlainEngine)


def test_the_models_own_sampling_defaults_are_ignored():
    loaded, requests = tiny_model("bloom"), mixed_requests(2)
    loaded.model.generation_config.update(repetition_penalty=5.0, do_sample=True, top_k=2)
    assert_same(requests, replies_of(runner_for(loaded), requests), [alone(loaded, request) for request in requests])
