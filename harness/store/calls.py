"""The call log, calls.sqlite: a cache of raw replies, and a ledger of the tokens that were paid for.

Each reply is stored under a hash of everything that could change it.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, fields
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from pydantic import TypeAdapter, ValidationError

from harness.errors import InputError, UnfinishedError
from harness.judges.judge import Capabilities
from harness.trials.exchange import Ending, Reply, Request

_MIGRATIONS = (
    """CREATE TABLE replies (key TEXT PRIMARY KEY, judge TEXT NOT NULL, time REAL NOT NULL, reply TEXT NOT NULL);
    CREATE TABLE preflights (judge TEXT PRIMARY KEY, capabilities TEXT NOT NULL);
    CREATE TABLE notes (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key));""",
    # The first format had no ledger: the bill was that of the stored replies, and of two tallies among the notes.
    """CREATE TABLE ledger (
        judge TEXT, purpose TEXT, batched INTEGER, certainty TEXT,
        calls INTEGER, prompt INTEGER, cached INTEGER, written INTEGER,
        PRIMARY KEY (judge, purpose, batched, certainty)
    ) WITHOUT ROWID;
    WITH bought (judge, purpose, calls, prompt, cached, written) AS (
        SELECT judge, 'trial', 1, json_extract(reply, '$.prompt_tokens'), json_extract(reply, '$.cached_tokens'),
            json_extract(reply, '$.reply_tokens')
        FROM replies WHERE json_valid(reply)
        UNION ALL
        SELECT key, replace(kind, 'discarded', 'trial'), json_extract(value, '$[0]'), json_extract(value, '$[1]'), 0,
            json_extract(value, '$[2]')
        FROM notes WHERE kind IN ('preflight', 'discarded') AND json_valid(value)
    )
    INSERT INTO ledger
    SELECT judge, purpose, 0, 'counted', total(calls), total(prompt), total(min(cached, prompt)), total(written)
    FROM bought GROUP BY judge, purpose;
    DELETE FROM notes WHERE kind IN ('preflight', 'discarded');""",
    # The second format valued all of a judge's tokens at its latest price. They, and its batches, now keep that price.
    """CREATE TABLE priced (
        judge TEXT, purpose TEXT, batched INTEGER, price TEXT, certainty TEXT,
        calls INTEGER, prompt INTEGER, cached INTEGER, written INTEGER, cache_writes INTEGER,
        PRIMARY KEY (judge, purpose, batched, price, certainty)
    ) WITHOUT ROWID;
    INSERT INTO priced
    SELECT judge, purpose, batched, coalesce(value, ''), certainty, calls, prompt, cached, written, 0
    FROM ledger LEFT JOIN notes ON kind = 'price' AND key = judge;
    DROP TABLE ledger;
    ALTER TABLE priced RENAME TO ledger;
    UPDATE notes SET value = json_set(value, '$.price', coalesce(
        (SELECT price.value FROM notes AS price
        WHERE price.kind = 'price' AND price.key = json_extract(notes.value, '$.judge')), ''
    )) WHERE kind = 'batch' AND json_valid(value);""",
    """CREATE TABLE IF NOT EXISTS versions (
        criterion TEXT, judge TEXT, number INTEGER, turn INTEGER NOT NULL, details TEXT NOT NULL, trials BLOB NOT NULL,
        PRIMARY KEY (criterion, judge, number)
    );""",
)
_CAPABILITIES = TypeAdapter(Capabilities)
_REQUEST_DEFAULTS = {field.name: field.default for field in fields(Request)}
_REPLY_FIELDS = [field.name for field in fields(Reply)]
_ENDINGS = get_args(Ending)
_KEYS_A_QUERY = 500

Purpose = Literal["trial", "preflight", "check"]
Certainty = Literal["counted", "guessed", "possible"]
"""How a count of tokens is known. `counted` is the backend's own count, `guessed` is estimated from the length of a
text, and `possible` is what may come on top of those in the worst case."""


class LedgerEntry(NamedTuple):
    """A row of the cost ledger. Entries with the same first five fields add up."""

    judge: str
    purpose: Purpose
    batched: bool
    price: str
    """The `Price` at which they were bought, as JSON. Empty if the judge had none."""
    certainty: Certainty
    calls: int
    prompt: int
    cached: int
    written: int
    """Reply tokens."""
    cache_writes: int = 0


_as_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def digest(value: object) -> str:
    """A hash of anything that JSON can hold."""
    return digest_of_json(_as_json(value))


def digest_of_json(text: str) -> str:
    """The `digest` of a value that is already written as JSON."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def call_key(judge: str, request: Request) -> str:
    """The cache key of a request to a judge, where `judge` is the digest of the judge's identity.

    Fields at their defaults are left out, so that a new field keeps stored replies valid.
    """
    values = ((name, getattr(request, name), default) for name, default in _REQUEST_DEFAULTS.items())
    return digest([judge, {name: value for name, value, default in values if default is MISSING or value != default}])


class CallLog:
    """A connection to calls.sqlite. Each reply is its own transaction, so a killed run loses only calls in flight."""

    def __init__(self, file: Path, read_only: bool = False) -> None:
        """Under `read_only`, an older format is migrated for this connection alone, and a missing file is empty."""
        self.file = file
        with self._explained():
            place = ":memory:" if read_only and not file.exists() else file
            self._db = sqlite3.connect(place, isolation_level=None, check_same_thread=False)
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > len(_MIGRATIONS):
                raise InputError(f"{file} was written by a newer harness. Upgrade to open it.")
            if steps := " ".join(_MIGRATIONS[version:]):
                ending = "" if read_only else "COMMIT"
                self._db.executescript(f"BEGIN; {steps} PRAGMA user_version = {len(_MIGRATIONS)}; {ending}")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Store all that is written inside the block or none of it, even if the power fails."""
        with self._explained():
            self._db.executescript("PRAGMA synchronous = FULL; BEGIN")
            with self._db:
                yield
            self._db.execute("PRAGMA synchronous = NORMAL")

    def save(self, key: str, judge: str, reply: Reply) -> None:
        """Store a reply, replacing any damaged one under the same key."""
        stored = json.dumps(_as_stored(reply))
        with self._explained():
            self._db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?)", (key, judge, time.time(), stored))

    def hold(self, key: str, judge: str, reply: Reply) -> None:
        """Set aside a reply that was paid for but may not be used yet, because it came from a changed model."""
        self.save_note(f"held {judge}", key, _as_stored(reply))

    def release_held(self, judge: str) -> None:
        """Store the held replies, for the calls that still have none."""
        if self.notes(kind := f"held {judge}"):
            query = "INSERT OR IGNORE INTO replies SELECT key, ?, ?, value FROM notes WHERE kind = ?"
            with self.transaction():
                self._db.execute(query, (judge, time.time(), kind))
                self.forget_notes(kind)

    def keys(self, judge: str) -> set[str]:
        """The keys of the judge's stored replies, leaving out damaged ones and failed calls, which are made again."""
        with self._explained():
            rows = self._db.execute("SELECT key, CAST(reply AS BLOB) FROM replies WHERE judge = ?", (judge,))
            return {key for key, stored in rows if (reply := _reply(stored)) and reply.ending != "failed_call"}

    def failed_keys(self, judge: str) -> set[str]:
        """The keys of the judge's calls that are stored as failed."""
        query = "SELECT key FROM replies WHERE judge = ? AND json_valid(reply) AND json_extract(reply, '$.ending') = ?"
        with self._explained():
            return {key for (key,) in self._db.execute(query, (judge, "failed_call"))}

    def models(self, judge: str) -> set[str]:
        """The model names in the judge's stored replies. The set is empty only if there are no replies."""
        query = "SELECT DISTINCT json_extract(reply, '$.model') FROM replies WHERE judge = ? AND json_valid(reply)"
        with self._explained():
            return {name for (name,) in self._db.execute(query, (judge,)) if isinstance(name, str)}

    def count_replies(self) -> int:
        with self._explained():
            return int(self._db.execute("SELECT count(*) FROM replies").fetchone()[0])

    def replies(self, keys: Iterable[str]) -> Iterator[Reply | None]:
        """The reply to each key in turn, or None if it is missing or damaged."""
        remaining = iter(keys)
        while batch := list(islice(remaining, _KEYS_A_QUERY)):
            query = f"SELECT key, CAST(reply AS BLOB) FROM replies WHERE key IN ({','.join('?' * len(batch))})"
            with self._explained():
                found = dict(self._db.execute(query, batch))
            yield from (_reply(found[key]) if key in found else None for key in batch)

    def forget(self, keys: Iterable[str]) -> None:
        with self._explained():
            self._db.executemany("DELETE FROM replies WHERE key = ?", ((key,) for key in keys))

    def enter(self, entries: Sequence[LedgerEntry]) -> None:
        """Add entries to the ledger, all or none."""
        if entries:
            sums = ", ".join(f"{name} = {name} + excluded.{name}" for name in LedgerEntry._fields[5:])
            alike = ", ".join(LedgerEntry._fields[:5])
            rows = ", ".join(["(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"] * len(entries))
            with self._explained():
                self._db.execute(
                    f"INSERT INTO ledger VALUES {rows} ON CONFLICT ({alike}) DO UPDATE SET {sums}",
                    [value for entry in entries for value in entry],
                )

    def ledger(self) -> list[LedgerEntry]:
        with self._explained():
            return list(map(LedgerEntry._make, self._db.execute("SELECT * FROM ledger")))

    def reprice(self, judge: str, price: str) -> None:
        """Put all the judge's entries at this price. Call it inside a transaction."""
        entries = [entry._replace(price=price) for entry in self.ledger() if entry.judge == judge]
        self._db.execute("DELETE FROM ledger WHERE judge = ?", (judge,))
        self.enter(entries)

    def notes(self, kind: str) -> dict[str, Any]:
        """The stored values of one kind, by key. Notes carry state between runs, such as prices and batches."""
        with self._explained():
            rows = self._db.execute("SELECT key, value FROM notes WHERE kind = ? ORDER BY key", (kind,)).fetchall()
            return {key: json.loads(value) for key, value in rows}

    def save_note(self, kind: str, key: str, value: object) -> None:
        with self._explained():
            self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", (kind, key, json.dumps(value)))

    def forget_notes(self, kind: str) -> None:
        with self._explained():
            self._db.execute("DELETE FROM notes WHERE kind = ?", (kind,))

    def versions(self, criterion: str, judge: str) -> list[tuple[int, str, bytes]]:
        """The number, details and trials of each of a judge's versions, in the order in which they were last saved."""
        query = "SELECT number, details, trials FROM versions WHERE criterion = ? AND judge = ? ORDER BY turn"
        with self._explained():
            return self._db.execute(query, (criterion, judge)).fetchall()

    def judges_with_versions(self, criterion: str) -> list[str]:
        query = "SELECT DISTINCT judge FROM versions WHERE criterion = ? ORDER BY judge"
        with self._explained():
            return [name for (name,) in self._db.execute(query, (criterion,))]

    def save_version(self, criterion: str, judge: str, number: int, details: str, trials: bytes) -> None:
        turn = "(SELECT coalesce(max(turn), 0) + 1 FROM versions)"
        with self._explained():
            self._db.execute(
                f"INSERT OR REPLACE INTO versions VALUES (?, ?, ?, {turn}, ?, ?)",
                (criterion, judge, number, details, trials),
            )

    def capabilities(self, judge: str) -> Capabilities | None:
        """What the judge's last capability checks found, or None if there were none."""
        with self._explained():
            row = self._db.execute("SELECT capabilities FROM preflights WHERE judge = ?", (judge,)).fetchone()
        try:
            return _CAPABILITIES.validate_json(row[0]) if row else None
        except ValidationError:
            return None

    def save_capabilities(self, judge: str, capabilities: Capabilities) -> None:
        stored = _CAPABILITIES.dump_json(capabilities).decode()
        with self._explained():
            self._db.execute("INSERT OR REPLACE INTO preflights VALUES (?, ?)", (judge, stored))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise UnfinishedError(
                f"{self.file}: {error}. The replies so far are safe. Check the disk's space, then run again."
            ) from None
        except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
            fix = "Restore it from a copy, or move it away and do `harness run --buy-again`."
            raise InputError(f"{self.file}: {error}. {fix}") from None


def _as_stored(reply: Reply) -> dict[str, Any]:
    return {name: getattr(reply, name) for name in _REPLY_FIELDS}


def _reply(stored: bytes) -> Reply | None:
    """Decode a stored reply. None if it is damaged."""
    try:
        given = json.loads(stored)
        logprobs = tuple((token + "", logprob + 0.0) for token, logprob in given["logprobs"])
        reply = Reply(**{**given, "text": given["text"], "logprobs": logprobs})
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    counts = (reply.prompt_tokens, reply.cached_tokens, reply.reply_tokens, reply.cache_write_tokens)
    whole = (
        isinstance(reply.text, str | None)
        and reply.ending in _ENDINGS
        and isinstance(reply.model, str)
        and isinstance(reply.seconds, float | int | None)
        and all(count is None or (type(count) is int and 0 <= count < 2**31) for count in counts)
    )
    return reply if whole else None
