"""Tells the text of a failed call, logged in place of a reply, from a judge's own words."""

import re

from harness.trials.parsing.fields import JsonObject, objects_in

FAILED_CALL = "The call failed: "
"""Begins the reply of a recorded row that is marked as failed."""
NO_ERROR = ("", "0", "0.0", "false", "no", "none", "null", "nan", "na", "n/a", "<na>", "-", "ok", "{}", "[]")
"""What programs write under `error` when there was none, in lower case."""

# A judge may well begin with "Error: the sum is wrong", so only an API's own wordings count.
_ERROR_TEXT = re.compile(
    rf"\s*+(?:{FAILED_CALL}|(?:error\W{{1,3}})?(?:"
    r"error code:? [45]\d\d\b|HTTP(?:/[\d.]++| error)?:? [45]\d\d\b|request timed out\b|"
    r"rate limit (?:reached|exceeded)|"
    r"[45]\d\d:? (?:too many requests|(?:internal )?server error|client error|service unavailable|bad gateway)|"
    r"[\w.]{0,30}(?:API[a-z]{0,12}|RateLimit|BadRequest|InternalServer|ServiceUnavailable)Error[:(]"
    r")|error:? [45]\d\d\b)",
    re.IGNORECASE,
)
_ERROR_WORDS = re.compile(
    r"error\b|exception\b|time(?:d )?out|failed|status|http|retry|rate.?limit|unavailable|overloaded", re.IGNORECASE
)


def is_error_text(reply: str) -> bool:
    return bool(_ERROR_TEXT.match(reply))


def reports_error(reply: str) -> bool:
    """Whether the reply is one object, with something under its top-level key `error`."""
    text = reply.strip()
    source, fields = next(objects_in(text), ("", None))
    if source != text or not isinstance(fields, JsonObject):
        return False
    return any(value and str(value).strip().lower() not in NO_ERROR for key, value in fields if key.lower() == "error")


def is_among_error_words(text: str, position: int) -> bool:
    """Whether the sentence around this position could be an error message."""
    before = re.split(r"[.\n]", text[max(position - 40, 0) : position])[-1]
    after = re.split(r"[.\n]", text[position : position + 25])[0]
    return bool(_ERROR_WORDS.search(before + after))
