"""What an engine would do by default to a verdict: penalise the codes, or round them to a tie."""

import sys
from types import SimpleNamespace

import pytest

from harness.config.served_judges import VllmConfig
from harness.judges import build_judge
from harness.judges.vllm.engine import Engine
from tests.support.providers import LlamaServer, OllamaServer
from tests.support.server import ChatServer
from tests.support.sweeps import JSON_ONLY, config_of, swept
from tests.support.tiny_models import tiny_tokenizer


@pytest.mark.parametrize(
    ("kind", "backend", "neutral"),
    [
        (OllamaServer, "ollama", {"repeat_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}),
        (LlamaServer, "llama.cpp", {"repeat_penalty": 1}),
        (ChatServer, "vllm", {"repetition_penalty": 1}),
    ],
)
def test_a_local_server_is_sent_neutral_penalties(tmp_path, kind, backend, neutral):
    with kind() as server:
        swept(tmp_path, server.judge(backend=backend), 1, conditions=JSON_ONLY)
    assert [body.get("options", body).items() >= neutral.items() for body in server.calls] == [True, True]


def test_the_users_own_penalty_wins(tmp_path):
    with OllamaServer() as server:
        swept(tmp_path, server.judge(extra_body={"options": {"repeat_penalty": 1.2}}), 1, conditions=JSON_ONLY)
    assert {body["options"]["repeat_penalty"] for body in server.calls} == {1.2}


@pytest.mark.parametrize("backend", ["ollama", "llama.cpp"])
def test_the_penalties_are_no_part_of_a_calls_key(tmp_path, backend):
    config = config_of(tmp_path, [{"name": "j", "backend": backend, "model": "m"}])
    assert build_judge(config.judges[0], config, None).identity() == {"backend": backend, "model": "m"}


@pytest.mark.parametrize(
    ("quantised", "given", "loaded"),
    [
        (False, {}, {"head_dtype": "float32"}),
        (False, {"rope_theta": 1}, {"rope_theta": 1, "head_dtype": "float32"}),
        (False, {"head_dtype": "model"}, {"head_dtype": "model"}),
        (True, {}, {}),
    ],
)
def test_vllm_in_process_is_asked_for_a_last_layer_in_32_bits(monkeypatch, quantised, given, loaded):
    started = []

    def llm(model, hf_overrides, **_):
        if quantised and hf_overrides:
            raise RuntimeError("Engine core initialization failed")
        started.append(hf_overrides)
        engine = SimpleNamespace(model_config=SimpleNamespace(max_model_len=512))
        return SimpleNamespace(get_tokenizer=tiny_tokenizer, llm_engine=engine)

    monkeypatch.setitem(sys.modules, "vllm", SimpleNamespace(LLM=llm))
    monkeypatch.setenv("VLLM_LOGGING_LEVEL", "WARNING")
    engine = Engine("m", VllmConfig(name="j", backend="vllm", model="m", engine_args={"hf_overrides": given}))
    assert (started, bool(engine.warnings)) == ([loaded], quantised)
