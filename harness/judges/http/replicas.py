"""The servers of one model, and their addresses. An item stays on one, for its prefix cache, until that one fails."""

import ipaddress
import time
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass

import httpx

from harness.config.served_judges import HttpJudgeConfig

_FAILURES_BEFORE_REST = 4
_LONGEST_REST = 60.0


@dataclass(eq=False)
class Replica:
    """One server of a judge's model, with its load and its recent failures."""

    chat: httpx.URL
    tokenize: httpx.URL | None
    headers: httpx.Headers
    proxy: str | None
    model_pages: Sequence[httpx.URL] = ()
    """Where it describes its model."""
    items: int = 0
    """How many items are now assigned to it."""
    chosen_at: float = 0
    failures: int = 0
    """How many of its calls in a row have failed."""
    resting_until: float = 0

    @property
    def resting(self) -> bool:
        """Whether it is avoided for now, because it failed."""
        return self.resting_until > time.monotonic()

    def answered(self) -> None:
        self.failures, self.resting_until = 0, 0

    def failed(self, unreachable: bool) -> None:
        self.failures += 1
        if unreachable or self.failures >= _FAILURES_BEFORE_REST:
            self.resting_until = time.monotonic() + min(self.failures, _LONGEST_REST)


class ReplicaAssignment:
    """Keeps one item's calls on one replica, where their prefix is cached."""

    def __init__(self, replicas: Sequence[Replica]) -> None:
        self._replicas = replicas
        self._held = False
        self._replica: Replica | None = None

    def replica(self, move: bool = False) -> Replica:
        """The item's replica. The least loaded one is chosen at first, after a failure, and with `move`."""
        current = self._replica
        if current and not (move or current.resting):
            return current
        self.release()
        self._replica = chosen = min(
            self._replicas, key=lambda replica: (replica.resting, replica is current, replica.items, replica.chosen_at)
        )
        chosen.items += 1
        chosen.chosen_at, self._held = time.monotonic(), True
        return chosen

    def release(self) -> None:
        """Stop counting the item toward its replica's load."""
        if self._replica and self._held:
            self._replica.items -= 1
        self._held = False


def base_urls(settings: HttpJudgeConfig, default: str) -> list[httpx.URL]:
    """The distinct addresses in `base_url`.

    A bad one raises `ValueError`, whose message does not quote it, since it may hold a key.
    """
    given = [settings.base_url] if isinstance(settings.base_url, str) else settings.base_url or [default]
    urls = []
    for place, text in enumerate(given, 1):
        try:
            url = httpx.URL(text)
            whole = url.scheme in ("http", "https") and url.host and "%" not in url.host and (url.port or 0) < 2**16
        except httpx.InvalidURL:
            whole = False
        if not whole:
            which = f"entry {place} of `base_url`" if len(given) > 1 else "`base_url`"
            raise ValueError(f"{which} is not an address. Write it like http://127.0.0.1:8000/v1")
        urls.append(url.copy_with(path=url.path.rstrip("/"), fragment=None))
    return list(dict.fromkeys(urls))


def origin(url: httpx.URL) -> str:
    """The part of an address that is safe to show."""
    return f"{url.scheme}://{url.netloc.decode()}"


def is_loopback(url: httpx.URL) -> bool:
    try:
        address = ipaddress.ip_address(url.host)
    except ValueError:
        return url.host == "localhost"
    return address.is_loopback or address.is_unspecified


def proxy_for(url: httpx.URL) -> str | None:
    """The proxy that the environment names for this address. Loopback never goes through one."""
    if is_loopback(url) or urllib.request.proxy_bypass(url.host):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"
