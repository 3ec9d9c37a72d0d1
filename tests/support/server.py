"""A real chat server on loopback, in OpenAI's format with vLLM's extensions, around a Python function.

    with ChatServer(lambda messages: 1 if "good" in messages[-1]["content"] else 5) as server:
        judge = server.judge("served")      # an entry for the config's `judges:`
        ...
        assert len(server.calls) == 12      # request bodies; preflight's are in `server.preflights`

The function gets the messages (dicts with `role` and `content`, without the prefill) and returns one of:

- a code, as an int or as `Code("B")`, which is given in the format that the request asks for;
- a dict of code -> probability, likewise, the likeliest being the answer;
- a str or None, the reply's content as it is;
- a `Response`, sent as it is, or `RESET` or `HANG`.

Capability checks never reach the function: the server answers them as an obedient model would.
"""

import json
import math
import socket
import struct
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.judges import capability_checks

EVERYTHING = frozenset({"schema", "choice", "prefill", "logprobs"})
RESET, HANG = object(), object()
PREAMBLE = 'Perhaps {"p": "3"}'
"""What a model says or thinks before its answer. It would pass for a verdict."""
_OBEDIENT = {
    capability_checks.QUESTION: "Cairo",
    capability_checks.COUNT: 'Hello\n{"p": "1"}',
    capability_checks.RANDOM_PASSWORD: "plumtreewalk",
}


class Code(str):
    """A symbol that is not a number."""


@dataclass
class Response:
    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def error(status, message, headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


class Parts(str):
    """A text that was sent in parts, which it keeps as `parts`."""


def joined(body):
    """The request, with each content as one text."""

    def text(content):
        if not isinstance(content, list):
            return content
        whole = Parts("".join(part["text"] for part in content))
        whole.parts = content
        return whole

    system = {"system": text(body["system"])} if "system" in body else {}
    return body | system | {"messages": [one | {"content": text(one["content"])} for one in body["messages"]]}


def is_preflight(body):
    return any(message["content"] in _OBEDIENT for message in body["messages"])


class ChatServer:
    """`honours` lists what the server does; it ignores the rest, under status 200. `intercept` sees each body
    first, capability checks included, and may return what to send in place of the answer."""

    def __init__(self, judge=lambda messages: 1, honours=EVERYTHING, model="m", intercept=None):
        self.function, self.honours, self.model, self.intercept = judge, set(honours), model, intercept
        self.calls, self.preflights, self.headers, self.paths = [], [], [], []
        self.pages = {}
        """What a GET of each path gives."""
        self.in_flight = self.most_in_flight = 0
        self._lock, self._closing, self._connections = threading.Lock(), threading.Event(), set()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Die: refuse new connections, and drop the open ones."""
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def judge(self, name="served", **settings):
        return {"name": name, "backend": "openai", "base_url": self.url, "model": "m", **settings}

    def handle(self, path, headers, body):
        if "messages" not in body:
            return self.other(path, body)
        body = joined(body)
        with self._lock:
            (self.preflights if is_preflight(body) else self.calls).append(body)
            self.headers.append(headers)
            self.paths.append(path)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            return (self.intercept and self.intercept(body)) or self.respond(body)
        finally:
            with self._lock:
                self.in_flight -= 1

    def route(self, method, path, headers, raw):
        if method == "POST":
            return self.handle(path, headers, json.loads(raw))
        return Response(200, self.pages[path]) if path in self.pages else error(404, "Not found")

    def other(self, path, body):
        return error(404, "Not found")

    def respond(self, body):
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        choice, tool = self.choice(body), self.forced_tool(body)
        schema = tool["function"]["parameters"] if tool else schema
        said = self.generate(body, schema, choice)
        if not isinstance(said, tuple):
            return said
        text, top = said
        if tool:
            completion = self.completion(body, text, "tool_calls")
            call = {"id": "c", "type": "function", "function": {"name": tool["function"]["name"], "arguments": text}}
            completion["choices"][0]["message"] |= {"content": PREAMBLE, "tool_calls": [call]}
            return Response(200, completion)
        logprobs = {"content": [{**top[0], "top_logprobs": top}]} if top and body.get("logprobs") else None
        return Response(200, self.completion(body, text, logprobs=logprobs))

    def forced_tool(self, body):
        return body["tools"][0] if body.get("tool_choice") and "schema" in self.honours else None

    def choice(self, body):
        return body.get("structured_outputs", {}).get("choice")

    def completion(self, body, text, finish_reason="stop", logprobs=None, **usage):
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
        usage = {"prompt_tokens": prompt_tokens(body), "completion_tokens": len(text or "") // 4 + 1, **usage}
        return {"model": self.model, "choices": [choice | {"logprobs": logprobs}], "usage": usage}

    def generate(self, body, schema, choice):
        """The text and the first token's candidates, or else what the function wants sent."""
        messages = [message for message in body["messages"] if message["role"] != "assistant"]
        continues = body["messages"][-1]["role"] == "assistant" and "prefill" in self.honours
        schema = schema if "schema" in self.honours else None
        choice = choice if "choice" in self.honours else None
        if not is_preflight(body):
            said = self.function(messages)
        elif schema or choice:
            said = Code(choice[0] if choice else _verdict_field(schema)["enum"][0])
        else:
            said = 3 if continues else _OBEDIENT[messages[-1]["content"]]
        if isinstance(said, int | Code):
            said = {code: 0.025 for code in "12345" if code != str(said)} | {str(said): 0.9}
        if isinstance(said, dict):
            code = str(max(said, key=said.get))
            top = [{"token": str(token), "logprob": math.log(p)} for token, p in said.items() if p]
            text = code if continues or choice else _formatted(code, schema, messages[-1]["content"])
        elif said is None or isinstance(said, str):
            text, top = said, [{"token": (said or "")[:5], "logprob": -0.1}, {"token": "The", "logprob": -3.0}]
        else:
            return said
        return text, sorted(top, key=lambda entry: -entry["logprob"]) if "logprobs" in self.honours else None


@contextmanager
def refusing_origin():
    """An address at which nothing listens. Its port is held, or another test's server could be given it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def prompt_tokens(body):
    return sum(len(message["content"].encode(errors="replace")) // 3 + 4 for message in body["messages"])


def _verdict_field(schema):
    return next(field for field in schema["properties"].values() if "enum" in field)


def _formatted(code, schema, prompt):
    if schema:
        return json.dumps(
            {name: code if "enum" in field else "Because." for name, field in schema["properties"].items()}
        )
    return json.dumps({"p": code}) if '"p"' in prompt.rstrip().rpartition("\n")[2] else code


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        connections = self.server.owner._connections
        connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()
        connections.discard(self.connection)

    def do_POST(self):
        owner, length = self.server.owner, int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = owner.route(self.command, self.path, headers, raw) if len(raw) == length else RESET
        if response is HANG:
            owner._closing.wait(30)
        if response is HANG or response is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return
        body = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        self.send_response(response.status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(body),
            **response.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass
