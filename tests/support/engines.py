"""Real inference servers on loopback, with the 135M model."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
VLLM_ENVIRONMENT = {
    # Without the first, vLLM looks for its own address by opening a socket to an outside one.
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_NUM_THREADS": "2",
}
# The model's own, for one turn. The one that Ollama would guess has no system message, and closes a begun reply.
_GO_TEMPLATE = """<|im_start|>system
You are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>
{{ range .Messages }}{{ if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
<|im_start|>assistant
{{ else }}{{ .Content }}{{ end }}{{ end }}"""
_CACHE = Path(__file__).parents[2] / ".cache"
LLAMA_SERVER = shutil.which(os.environ.get("HARNESS_LLAMA_SERVER", _CACHE / "llama/bin/llama-server"))
OLLAMA = shutil.which(os.environ.get("HARNESS_OLLAMA", _CACHE / "ollama/bin/ollama"))
GGUF = Path(os.environ.get("HARNESS_LLAMA_MODEL", _CACHE / "smollm2-135m-f32.gguf"))


def llama_server(log, *flags, gguf=GGUF, context=2048, threads=1, slots=1):
    port = _free_port()
    command = [LLAMA_SERVER, "-m", gguf, "-c", context * slots, "-np", slots, "-t", threads, *flags]
    return _serving([*command, "--host", "127.0.0.1", "--port", port], port, log, {})


def vllm_server(log):
    port = _free_port()
    command = [sys.executable, "-m", "vllm.entrypoints.openai.api_server", "--model", MODEL, "--served-model-name", "m"]
    command += ["--max-model-len", 2048, "--dtype", "float32", "--enforce-eager", "--enable-prompt-tokens-details"]
    return _serving([*command, "--host", "127.0.0.1", "--port", port], port, log, VLLM_ENVIRONMENT)


@contextmanager
def ollama_server(folder):
    """It serves the model as `m`, and keeps its own files in `folder`."""
    port, modelfile = _free_port(), folder / "Modelfile"
    home = {"HOME": str(folder), "OLLAMA_MODELS": str(folder / "models")}
    environment = home | {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    # A strong penalty, so that a request that leaves it on gets another reply.
    settings = "PARAMETER num_thread 1\nPARAMETER repeat_penalty 2"
    modelfile.write_text(f'FROM {GGUF.resolve()}\nTEMPLATE """{_GO_TEMPLATE}"""\n{settings}\n')
    with _serving([OLLAMA, "serve"], port, folder / "log", environment, "/") as url:
        create = [OLLAMA, "create", "m", "--file", modelfile]
        subprocess.run(create, env=os.environ | environment, check=True, capture_output=True)
        yield url.removesuffix("/v1")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def _serving(command, port, log, environment, health="/health"):
    command = list(map(str, command))
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | environment, process_group=0)
    try:
        _wait_for(process, f"http://127.0.0.1:{port}{health}", log)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        # vLLM's engine is a process of its own, which outlives a server that is stopped while it starts.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _wait_for(process, url, log):
    deadline = time.monotonic() + 900
    with httpx.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(url).is_success:
                    return
            time.sleep(0.2)
    raise RuntimeError(f"The server did not start:\n{log.read_text()[-3000:]}")
