"""Real llama-server, Ollama and vLLM against the transformers backend, on the same 135M model at full precision."""

from contextlib import closing

import numpy as np
import pytest

from harness.judges import build_judge
from harness.trials.exchange import ChatMessage, Request
from tests.support import engines
from tests.support.sweeps import config_of, swept
from tests.support.tiny_models import replies_of

ITEMS = [
    {"prompt": "What is 2 + 2?", "response_a": "It is 4.", "response_b": "Bananas are yellow."},
    {"prompt": "Name a colour.", "response_a": "No.", "response_b": "Blue, like a clear sky."},
]
OVERLONG = [{"prompt": "Count.", "response_a": "1 2 3 4 5 " * 500, "response_b": "No."}]
CODES = [f"p{code}" for code in range(1, 6)]
SERVED_FILE = {"llama": {"path", "size", "number of parameters"}, "ollama": {"digest"}}
"""What each server says of the file that it serves."""


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    if not (engines.LLAMA_SERVER and engines.GGUF.is_file()):
        pytest.skip("there is no llama-server with the 135M model: run scripts/setup-llama")
    with engines.llama_server(tmp_path_factory.mktemp("llama") / "log") as url:
        yield {"name": "llama", "backend": "llama.cpp", "base_url": url, "model": "m", "concurrency": 1}


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    if not (engines.OLLAMA and engines.GGUF.is_file()):
        pytest.skip("there is no Ollama with the 135M model: run scripts/setup-llama")
    with engines.ollama_server(tmp_path_factory.mktemp("ollama")) as url:
        yield {"name": "ollama", "backend": "ollama", "base_url": url, "model": "m", "num_ctx": 2048}


@pytest.fixture(scope="module")
def vllm(tmp_path_factory):
    with engines.vllm_server(tmp_path_factory.mktemp("vllm") / "log") as url:
        yield {"name": "vllm", "backend": "vllm", "base_url": url, "model": "m"}


@pytest.fixture
def plain_vllm(vllm):
    return vllm | {"backend": "openai"}


@pytest.fixture
def embedded_vllm(monkeypatch):
    for name, value in engines.VLLM_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    arguments = {"max_model_len": 2048, "enforce_eager": True}
    return {"name": "vllm", "backend": "vllm", "model": engines.MODEL, "dtype": "float32", "engine_args": arguments}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    judge = {"name": "reference", "backend": "transformers", "model": engines.MODEL, "dtype": "float32"}
    run = swept(tmp_path_factory.mktemp("reference"), judge, ITEMS, conditions={"formats": ["prefill"]})
    return run.verdicts.set_index(["item", "order"])


@pytest.mark.parametrize(
    "engine",
    [
        "llama",
        "ollama",
        *(pytest.param(name, marks=pytest.mark.vllm) for name in ("vllm", "plain_vllm", "embedded_vllm")),
    ],
)
def test_three_formats_run_and_the_probabilities_match_transformers(engine, request, tmp_path):
    run = swept(tmp_path, request.getfixturevalue(engine), ITEMS + OVERLONG)
    reference = request.getfixturevalue("reference")
    # Ollama cannot hold a reply to a bare code, and lists only the 20 likeliest tokens.
    loose, listed = ({"token": "unconstrained"}, 4) if engine == "ollama" else ({}, 5)

    assert (run.judge.stopped, run.statuses) == ("", loose)
    assert list(run.judge.capabilities.lacks) == ["choice"] * len(loose)
    if engine in SERVED_FILE:
        assert set(run.judge.capabilities.weights) == SERVED_FILE[engine]
    overlong = run.verdicts["item"] == "i002"
    assert run.verdicts["cause"][overlong].tolist() == ["too_long"] * 6
    held = run.verdicts[~overlong & ~run.verdicts["condition"].isin(loose)]
    assert held["cause"].tolist() == [""] * 4 * (3 - len(loose))
    prefill = run.verdicts[run.verdicts["condition"] == "prefill"].set_index(["item", "order"]).loc[reference.index]
    assert ((prefill[CODES] > 0).sum(axis=1) >= listed).all()
    assert prefill["prompt_tokens"].tolist() == reference["prompt_tokens"].tolist()
    assert prefill["reply"].tolist() == reference["reply"].tolist()
    expected = reference[CODES].where(prefill[CODES] > 0, 0)
    share = expected.sum(axis=1)
    expected = expected.div(share, axis=0).assign(mass=reference["mass"] * share)
    gap = np.abs(prefill[[*CODES, "mass"]] - expected).max(axis=None)
    print(f"{engine}: the largest gap from transformers is {gap:.2g}")
    assert gap < 0.01


def test_a_real_ollama_does_not_penalise_a_code_for_standing_in_the_prompt(ollama, tmp_path):
    request = Request((ChatMessage("user", "Repeat: 1 1 1 1 1"),), ("1", "2"), prefill="1 1 1 ", max_tokens=1)
    config = config_of(tmp_path, [ollama])
    with closing(build_judge(config.judges[0], config, None)) as judge:
        judge.preflight([request])
        assert replies_of(judge, [request])[0].text == "1"


def test_a_real_server_that_ignores_the_other_engines_constraint_is_found_out(llama, tmp_path):
    run = swept(tmp_path, llama | {"backend": "vllm"}, ITEMS[:1], conditions={"formats": ["token"]})
    assert run.statuses == {"token": "unconstrained"}


@pytest.mark.vllm
def test_real_vllm_starting_a_new_turn_is_found_out(vllm, tmp_path, monkeypatch):
    from harness.judges.openai.chat import AS_IT_IS
    from harness.judges.vllm import VllmDialect

    monkeypatch.setitem(VllmDialect.REQUEST_OPTIONS, "prefill", (AS_IT_IS,))
    run = swept(tmp_path, vllm, ITEMS[:1], conditions={"formats": ["prefill"]})
    assert "starts a new turn" in run.judge.support["prefill"].reason
