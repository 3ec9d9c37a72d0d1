"""A service as a judge. Each call posts the item's columns as one JSON object, and the response's body is the reply."""

import asyncio
from collections.abc import Sequence
from typing import Any

import httpx

from harness.config.judges import EndpointConfig
from harness.config.root import Config
from harness.config.secrets import SECRET_NAME
from harness.corpus.corpus import Corpus
from harness.errors import JudgeError
from harness.judges.http.caller import LONGEST_WAIT, Connection
from harness.judges.http.dialect import HttpApi
from harness.judges.http.faults import QUOTED_CHARACTERS, Fault, Transient, ending_or_raise
from harness.judges.http.keys import Keys, check_key_settings, unset_variables
from harness.judges.http.replicas import Replica, base_urls, proxy_for
from harness.judges.judge import Capabilities, Judge
from harness.judges.own import OwnJudge, column_input, event_loop
from harness.trials.exchange import Request


def build(settings: EndpointConfig, config: Config, corpus: Corpus) -> Judge:
    return _EndpointJudge(settings, config, corpus)


class _EndpointJudge(OwnJudge):
    def __init__(self, settings: EndpointConfig, config: Config, corpus: Corpus) -> None:
        super().__init__(settings, config, column_input(settings, config, corpus.scale))
        self._http = settings.http
        try:
            base_urls(self._http, "")
        except ValueError:
            raise self._invalid("url", "this is not an address. Write it like http://127.0.0.1:9000/judge.") from None
        try:
            check_key_settings(self._http)
        except ValueError as error:
            raise config.error(f"judges ({settings.name})", f"{error}.") from None
        self._url = httpx.URL(settings.url)
        self._idle: list[Connection] = []
        self._timeout = None  # Each connection keeps the time limit itself.
        if settings.version:
            self.fingerprint = ""
        else:
            self.source = ""

    def identity(self) -> dict[str, Any]:
        """The settings, with the query and the headers, which may choose a model. Those with a key are left out."""
        parts = [*self._url.params.multi_items(), *sorted(self._http.headers.items())]
        return {**super().identity(), "parts": [part for part in parts if not SECRET_NAME.search(part[0])]}

    def unset_variables(self) -> list[str]:
        return unset_variables(self._http, [self._url])

    def preflight(self, examples: Sequence[Request]) -> Capabilities:
        self._api = HttpApi(self._http)
        self._keys = Keys(self._api, [self._url])
        address = self._url.copy_with(userinfo=b"")
        self._server = Replica(address, None, self._keys.headers[self._url], proxy_for(address))
        return self.declared()

    def close(self) -> None:
        while self._idle:
            asyncio.run_coroutine_threadsafe(self._idle.pop().__aexit__(), event_loop()).result()

    async def _ask(self, request: Request) -> str:
        connection = self._idle.pop() if self._idle else Connection(self._api, self._keys)
        try:
            response, payload = await connection.send(self._server, self._server.chat, request.columns)
        finally:
            self._idle.append(connection)
        if not response.is_success:
            raise self._fault(response, payload)
        text = payload if isinstance(payload, str) else response.content.decode("utf-8-sig", errors="replace")
        return self._keys.scrub_reply(text).strip()

    def _fault(self, response: httpx.Response, payload: Any) -> Fault:
        """The fault in a failed response. The HTTP layer says whether to retry it, and after how long."""
        try:
            ending_or_raise(response, payload, (), self._keys.scrub_error)
        except Transient as fault:
            if fault.wait <= LONGEST_WAIT:
                return fault
        except (Fault, JudgeError):
            pass
        body = self._keys.scrub_error(response.text)[:QUOTED_CHARACTERS]
        return Fault(
            f"The server answered {response.status_code}: {body}\nCheck this judge's `url`, `headers` and key."
        )
