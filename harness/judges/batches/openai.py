"""The batch API of OpenAI and of Azure: upload a file, then create a batch from it."""

import json
import time
from contextlib import suppress
from typing import IO, Any

import httpx

from harness.errors import JudgeError
from harness.judges.batches import QUEUE_FULL, Outage, RemoteBatch
from harness.judges.batches.client import FULL, BatchClient
from harness.judges.http.dialect import Dialect, Json, count
from harness.judges.http.faults import Fault
from harness.trials.exchange import Call

_CHAT, _TOKEN = "/v1/chat/completions", "judge_audit_harness"
_ENDED = ("completed", "failed", "expired", "cancelled", "canceled")


class OpenAIBatches(BatchClient):
    # Azure's guide allows twice the calls, but its reference does not.
    most_calls, most_bytes = 50_000, 200_000_000 - 10_000
    proves_ownership = True

    def __init__(self, dialect: Dialect, url: httpx.URL, azure: bool) -> None:
        base = dialect.chat_path(url.path.rstrip("/")).removesuffix("/chat/completions")
        root, _, deployment = base.partition("/deployments/")
        super().__init__(dialect, url, root)
        self._azure = azure
        self.days_kept = None if azure else 30
        self._model = getattr(dialect.settings, "batch_model", None) or deployment or dialect.settings.model

    def line(self, call: Call) -> bytes:
        body = self._body(call) | {"model": self._model}
        return json.dumps({"custom_id": call.key, "method": "POST", "url": _CHAT, "body": body}).encode() + b"\n"

    def prepare(self, file: IO[bytes]) -> str:
        files = {"file": ("calls.jsonl", file, "application/jsonl")}
        upload = self._ask("POST", "/files", data={"purpose": "batch"}, files=files)
        if not isinstance(ticket := upload.get("id"), str):
            raise Outage("The provider gave the uploaded file no id. Run again.")
        # Azure checks a file before a batch can use it.
        started, pause = time.monotonic(), 0.25
        while str(upload.get("status")).lower() in ("pending", "running"):
            if time.monotonic() - started > self._dialect.settings.timeout:
                raise Outage("The provider did not check the uploaded file within this judge's `timeout`. Run again.")
            time.sleep(pause := min(2 * pause, 15))
            upload = self._ask("GET", f"/files/{ticket}")
        if str(upload.get("status")).lower() in ("error", "failed"):
            raise JudgeError(f"The provider refused the batch's file: {self._quote(upload.get('status_details'))}.")
        return ticket

    def create(self, file: IO[bytes], token: str, ticket: str) -> RemoteBatch:
        endpoint = _CHAT.removeprefix("/v1") if self._azure else _CHAT
        order = {"input_file_id": ticket, "endpoint": endpoint, "completion_window": "24h", "metadata": {_TOKEN: token}}
        return self._buy(json=order)

    def find(self, token: str, ticket: str, calls: int) -> list[str]:
        for batch in self._listed("after"):
            metadata = batch.get("metadata")
            marked = metadata.get(_TOKEN) if isinstance(metadata, dict) else None
            if marked == token or (not marked and batch.get("input_file_id") == ticket):
                return [self._read(batch).id]
        return []

    def tidy(self, ticket: str) -> None:
        """Delete the uploaded file, since Azure keeps only 500. One that stays does no harm, so there is no retry."""
        with suppress(Fault, JudgeError):
            self._exchange("DELETE", f"/files/{ticket}")

    def _remote(self, batch: Json) -> RemoteBatch:
        state, errors = batch["status"].lower(), (batch.get("errors") or {}).get("data") or []
        ids = (batch.get("output_file_id"), batch.get("error_file_id"))
        kept = tuple(f"/files/{name}" for name in ids if name)
        files = tuple(f"{path}/content" for path in kept)
        counts = batch.get("request_counts") or {}
        answered, failed, total = (count(counts.get(name)) for name in ("completed", "failed", "total"))
        if state == "completed" and not 0 < (total or 0) <= (answered or 0) + (failed or 0):
            # The counts have not caught up with the state.
            answered = None
        if state != "failed":
            return RemoteBatch(batch["id"], self._quote(state), state in _ENDED, answered, files, kept=kept)
        reason = self._quote(errors[0].get("message") if errors else "it gave no reason")
        if FULL.search(json.dumps(errors)) and not answered:
            return RemoteBatch(batch["id"], QUEUE_FULL, True, 0, fault=f"{reason}.")
        return RemoteBatch(
            batch["id"], state, True, answered or 0, files, f"The provider refused a batch: {reason}.", kept
        )

    def _outcome(self, line: Json) -> tuple[int, Any] | str:
        response, error = line.get("response") or {}, line.get("error")
        if status := response.get("status_code"):
            return int(status), response.get("body") or {"error": error}
        # Azure puts a filtered prompt here.
        if "content_filter" in json.dumps(error):
            return 400, {"error": {"code": "content_filter"}}
        return str((error or {}).get("message") or (error or {}).get("code") or "it gave no reason")
