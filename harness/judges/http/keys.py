"""Keys: where they come from, which host gets them, and keeping them out of everything else."""

import base64
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from html.entities import html5
from typing import Any

import httpx

from harness.config.secrets import HIDDEN, SECRET_NAME
from harness.config.served_judges import HttpJudgeConfig
from harness.errors import JudgeError
from harness.judges.http.dialect import HttpApi
from harness.judges.http.faults import KEY_ADVICE
from harness.judges.http.key_command import FetchedKey

_PROVIDERS = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
    "ollama.com": "OLLAMA_API_KEY",
}
_VARIABLE = re.compile(r"\$\{(\w+)\}")
# A long run of capitals and digits is a key, as some providers write them.
_VARIABLE_NAME = re.compile(r"(?!(?=.*\d)[A-Z0-9]{20})[A-Z_][A-Z0-9_]*")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[ -~]*")
_SHORTEST_IN_ERRORS, _SHORTEST_IN_REPLIES = 4, 8


def key_variable(settings: HttpJudgeConfig, url: httpx.URL) -> str | None:
    """The environment variable with the key for this URL. A provider's usual one goes only to its host, over TLS."""
    if settings.api_key_command:
        return None
    return settings.api_key_env or (_PROVIDERS.get(url.host) if url.scheme == "https" else None)


def unset_variables(settings: HttpJudgeConfig, urls: Sequence[httpx.URL]) -> list[str]:
    """The environment variables that the judge needs and that are empty or unset."""
    names = [*(key_variable(settings, url) for url in urls), *_VARIABLE.findall(" ".join(settings.headers.values()))]
    return [name for name in dict.fromkeys(names) if name and not os.environ.get(name, "").strip()]


def check_key_settings(settings: HttpJudgeConfig) -> None:
    """Raise `ValueError` for a bad `api_key_env` or header, without quoting what may be a key."""
    name = settings.api_key_env
    if name and settings.api_key_command:
        raise ValueError("the key comes from `api_key_env` or from `api_key_command`. Remove one of them")
    if name is not None and name not in os.environ and not _VARIABLE_NAME.fullmatch(name):
        raise ValueError("`api_key_env` takes the name of an environment variable, such as MY_KEY, and not the key")
    for header, value in settings.headers.items():
        if not (_HEADER_NAME.fullmatch(header) and _HEADER_VALUE.fullmatch(value)):
            raise ValueError(
                "an entry of `headers` cannot be sent. Use plain ASCII on one line, and no space in a name"
            )


class Keys:
    """One judge's API keys: it builds the headers, and removes the keys from texts.

    It reads the environment, so it is made only when something is about to be sent.
    """

    def __init__(self, api: HttpApi, urls: Sequence[httpx.URL]) -> None:
        self._api, settings = api, api.settings
        if unset := unset_variables(settings, urls):
            raise JudgeError(f"The environment variable {unset[0]} is not set. Put the key in it, and run again.")
        self._secrets = set(_secret_fields(settings.extra_body))
        self._own = {
            name.lower(): _VARIABLE.sub(lambda match: self._read(match[1]), value)
            for name, value in settings.headers.items()
        }
        for name, value in self._own.items():
            if name not in api.HEADERS:
                self._secrets |= {value, value.rpartition(" ")[2]} if SECRET_NAME.search(name) else {value}
        self.headers = {url: self._headers(url) for url in urls}
        self._finders = {
            shortest: _finder(self._secrets, shortest) for shortest in (_SHORTEST_IN_ERRORS, _SHORTEST_IN_REPLIES)
        }
        self._fetched_finders: dict[str, re.Pattern[str]] = {}
        self.advice = "Check the key that `api_key_command` prints." if settings.api_key_command else KEY_ADVICE
        """What the user should do if the server refuses the key."""

    def with_fetched_key(self, headers: httpx.Headers, url: httpx.URL, key: FetchedKey) -> httpx.Headers:
        """The headers with a key from `api_key_command`.

        A JWT is sent as a bearer token even where API keys have a header of their own, as on Azure.
        """
        key_header = {"authorization": f"Bearer {key.text}"} if key.is_jwt else self._api.key_header(url, key.text)
        return httpx.Headers({**headers, **key_header, **self._own})

    def scrub_error(self, text: str) -> str:
        return self._scrub(text, _SHORTEST_IN_ERRORS)

    def scrub_reply(self, text: str) -> str:
        """The reply without keys. Short ones stay, since a placeholder key such as `1` may also be a verdict."""
        return self._scrub(text, _SHORTEST_IN_REPLIES)

    def _scrub(self, text: str, shortest: int) -> str:
        """Hide the secrets. Also replace half surrogate pairs, which JSON can carry but no file or terminal takes."""
        fetched = self._api.key_command.fetched if self._api.key_command else []
        for key in sorted(fetched, key=len, reverse=True):
            # The pattern for a long token is slow to compile, and most texts are too short to hold one.
            if shortest <= len(key) <= len(text):
                if key not in self._fetched_finders:
                    self._fetched_finders[key] = _finder({key}, shortest)
                text = self._fetched_finders[key].sub(HIDDEN, text)
        return self._finders[shortest].sub(HIDDEN, text).encode(errors="replace").decode()

    def _headers(self, url: httpx.URL) -> httpx.Headers:
        headers = {"content-type": "application/json", "user-agent": "judge-audit-harness"}
        self._secrets.update(value for name, value in url.params.multi_items() if name != "api-version")
        if url.userinfo:
            token = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
            self._secrets |= {url.password or url.username, token}
            headers["authorization"] = f"Basic {token}"
        if name := key_variable(self._api.settings, url):
            headers |= self._api.key_header(url, self._read(name))
        return httpx.Headers({**headers, **self._api.HEADERS, **self._own})

    def _read(self, name: str) -> str:
        value = os.environ[name].strip()
        if not _HEADER_VALUE.fullmatch(value):
            raise JudgeError(f"{name} holds a line break or a character that is not ASCII. Set it to the key alone.")
        self._secrets.add(value)
        return value


def _finder(secrets: set[str], shortest: int) -> re.Pattern[str]:
    longest_first = sorted((secret for secret in secrets if len(secret) >= shortest), key=len, reverse=True)
    return re.compile("|".join("".join(map(_spellings, secret)) for secret in longest_first) or "(?!)")


@cache
def _spellings(character: str) -> str:
    """A pattern for a character as it is, or as JSON, Python, a URL or HTML would escape it, once or repeatedly."""
    code = ord(character)
    names = "".join(f"|{name[:-1]}" for name, meaning in html5.items() if meaning == character and name[-1] == ";")
    plain = re.escape(character) if character.isalnum() else rf"\\{{0,15}}{re.escape(character)}"
    entity = f"&(?:amp;){{0,3}}(?:#0*{code}|#x0*{code:x}{names});"
    escaped = rf"\\{{1,16}}[ux]0{{0,6}}{code:x}|%(?:25){{0,3}}{code:02x}|{entity}"
    if character == " ":
        plain += "|[+]"
    return f"(?:(?i:{escaped})|{plain})"


def _secret_fields(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _secret_fields(part, key)
    elif isinstance(value, list):
        for part in value:
            yield from _secret_fields(part, name)
    elif isinstance(value, str) and SECRET_NAME.search(name):
        yield value
