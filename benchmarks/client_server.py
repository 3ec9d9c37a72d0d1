"""A chat server that does as little as it can, for the client benchmarks. It prints its port.

    python benchmarks/client_server.py SECONDS_OF_LATENCY

`GET /stats` gives the calls answered, the most in flight, and the time from the first call to the last reply.
"""

import asyncio
import json
import sys
import time

LATENCY = float(sys.argv[1])
PROBE_BYTES = 700
"""Preflight's requests are shorter than this, and the benchmarks' are longer."""


def response(payload: dict) -> bytes:
    body = json.dumps(payload).encode()
    return b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)


def completion(text: str, logprobs: dict | None = None) -> bytes:
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": "stop", "logprobs": logprobs}
    usage = {"prompt_tokens": 600, "completion_tokens": 6, "total_tokens": 606}
    return response(
        {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice], "usage": usage}
    )


def prefilled(code: int) -> bytes:
    top = [{"token": str(other), "logprob": -0.5 if other == code else -3.0} for other in range(1, 6)]
    return completion(str(code), {"content": [{**top[code - 1], "top_logprobs": top}]})


OBJECTS = [completion(json.dumps({"p": str(code)})) for code in range(1, 6)]
CODES = [completion(str(code)) for code in range(1, 6)]
PREFILLED = [prefilled(code) for code in range(1, 6)]
PLAIN = completion("Cairo")
stats = {"calls": 0, "in_flight": 0, "most_in_flight": 0, "first": 0.0, "last": 0.0}


def answer(body: bytes) -> bytes:
    for mark, replies in ((b"response_format", OBJECTS), (b"structured_outputs", CODES), (b'"assistant"', PREFILLED)):
        if mark in body:
            return replies[hash(body) % 5]
    return PLAIN


class Connection(asyncio.Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport, self.received = transport, b""

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, whole, body = self.received.partition(b"\r\n\r\n")
        length = head.lower().partition(b"content-length:")[2].partition(b"\r")[0]
        if not whole or len(body) < int(length or 0):
            return
        self.received = b""
        if head.startswith(b"GET"):
            self.transport.write(response(stats))
        elif len(body) < PROBE_BYTES:
            self.transport.write(answer(body))
        else:
            stats["first"] = stats["first"] or time.monotonic()
            stats["in_flight"] += 1
            stats["most_in_flight"] = max(stats["most_in_flight"], stats["in_flight"])
            asyncio.get_running_loop().call_later(LATENCY, self.reply, body)

    def reply(self, body: bytes) -> None:
        self.transport.write(answer(body))
        stats.update(calls=stats["calls"] + 1, in_flight=stats["in_flight"] - 1, last=time.monotonic())


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
