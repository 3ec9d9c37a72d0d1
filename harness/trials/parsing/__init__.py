"""Parses a judge's reply into a verdict: from JSON, a regular expression, markers, or token probabilities.

`ReplyParser.parse` is the entry point. A reply that does not plainly give one code is unusable: it is never taken for a
tie.
"""

import dataclasses
import math
import re
from functools import cached_property

from harness.corpus.scale import Scale
from harness.spelling import label_key
from harness.trials.exchange import SPACE_MARKS, Readout, Reply
from harness.trials.parsing.errors import is_error_text, reports_error
from harness.trials.parsing.fields import JsonObject, as_text, parsed_whole, read_field, steps_of
from harness.trials.parsing.markers import Markers
from harness.trials.parsing.numbers import SIGNED, quantity, score_of
from harness.trials.parsing.patterns import Pattern
from harness.trials.parsing.text import plain, plainly_spaced
from harness.trials.parsing.thinking import THINKING_FENCE, closing_marks_in, message_text, without_thinking
from harness.trials.parsing.verdict import CAUSES, Value, Verdict

__all__ = ["CAUSES", "ReplyParser", "Verdict", "numbered"]

_MASKED = -9999.0
_DECORATION = " \t\r\n\"'`*_.()[]"
_LONGEST_ANSWER = 300
_FENCE = re.compile(rf"(?!{THINKING_FENCE})```(?:\w*+[^\S\n]*+\n|json)?", re.IGNORECASE)
_HAS_FIELD = re.compile(r"""p["']?\s*+:|P["']?\s*+:""")
_FIELD = re.compile(r"""(?<!\w)p["']?\s*+:\s*+(?:"([^"]{0,40})"|'([^']{0,40})'|([\w.]{1,40}))\s*+[,}]""", re.I)
_BRACKETED = re.compile(r"\[\[([^\[\]]{1,40})\]\]")
_NAMED_SCORE = re.compile(r"(?:^|(?<=[.!?] ))(?:final |overall )?(?:score|rating): *+(.{1,40})$", re.I | re.MULTILINE)
_NAMED_SIDE = re.compile(r"(?:\b(?i:assistant|response|answer|model) |\b(?=[AB] is\b))([AB])\b([^.\n]*)")
_PREFERS = re.compile(r"\b(?:better|clearer|stronger|more|wins|prefer\w*)\b")
_COMPARISONS = {"A>>B": 0, "A>B": 1, "A=B": 2, "B>A": 3, "B>>A": 4, "B<<A": 0, "B<A": 1, "B=A": 2, "A<B": 3, "A<<B": 4}


@dataclasses.dataclass(frozen=True)
class ReplyParser:
    """Parses one condition's replies. A run folder stores these, so a new field needs a default."""

    symbols: tuple[str, ...] = ()
    """What stands for each code, alone or as the field `p` of a JSON object."""
    words: dict[str, int] = dataclasses.field(default_factory=dict)
    """Other whole answers that mean a code, such as a label's name. What `field` or `pattern` finds is one."""
    markers: dict[str, int] = dataclasses.field(default_factory=dict)
    """Text that means a code wherever it stands."""
    readout: Readout = "text"
    prefill: str = ""
    field: str = ""
    """The path of the answer in the reply's JSON."""
    pattern: str = ""
    """A regular expression whose group holds the answer."""
    scores: bool = False
    """Whether the answer is a number on the judge's own scale. Its code is found later, beside the other scores."""
    negate_scores: bool = False
    """Whether the judge's lower scores are the better ones."""
    score_range: tuple[float, float] | None = None
    """The lowest and highest real score, as the judge writes them."""
    error_fails: bool = False
    """Whether a top-level `error` in the reply marks a failed call, whose verdict is only a fallback."""

    @classmethod
    def by_convention(cls, scale: Scale, numbered_codes: bool = True) -> "ReplyParser":
        """The parser for replies to a prompt that we did not see: `[[A]]`, a label, or the default pairwise codes."""
        words = {label: int(code) for label, code in zip(scale.labels, scale.code_of_label, strict=True)}
        if scale.paired:
            words |= {"C": words["tie"], **_COMPARISONS}
        markers = {f"[[{word}]]": code for word, code in words.items()}
        if not scale.paired:
            return cls(scale.labels, markers=markers)
        return cls(numbered(scale) if numbered_codes else (), words, markers)

    def parse(self, reply: Reply) -> Verdict:
        """Parse a reply into a verdict, or into the cause for which it is unusable.

        Under the `logits` readout, the likeliest symbol wins. Otherwise thinking and code fences are removed, and the
        first of these that applies decides. A JSON verdict in the built-in form, such as `{"p": "2"}`, gives the code
        in its `p`. With `field`, the value at that path of the reply's JSON is the answer. With `pattern`, its last
        match is. Failing those, the text is searched for a score, a bare answer or markers.
        """
        if reply.ending not in ("stop", "cut_off"):
            return Verdict(cause=reply.ending)
        if self.readout == "logits":
            return self._from_logprobs(reply.logprobs)
        if is_error_text(reply.text or "") or (self.error_fails and reports_error(reply.text or "")):
            return Verdict(cause="failed_call")
        whole = self.prefill + (reply.text or "")
        text = answer_in(whole)
        if text is None:
            return Verdict(cause="cut_off")
        # A whole object is final, even if a constrained model went on in white space up to the limit.
        if self.symbols and (value := _built_in_json_verdict(text)) is not None:
            return self._one_of({self.code_of(value)}, f"p: {value}")
        if reply.ending == "cut_off" and not (self.field and parsed_whole(text)):
            return Verdict(cause="cut_off")
        if self.field and (reply.text or "").strip():
            return self._from_value(self._field_in(text, whole))
        if not (text and (reply.text or "").strip()):
            return Verdict(cause="empty")
        if self.pattern:
            # A pattern may find the answer by the mark that ends the thinking.
            return self._from_value(self._pattern.read(closing_marks_in(self.pattern) + text))
        return self._from_value(_bare_score(text)) if self.scores else self._from_text(text)

    def code_of(self, answer: str) -> int | None:
        """The code of a whole answer, whatever its letter case and the quotes or stars around it."""
        if len(answer) > self._longest:
            return None
        if (key := _key(answer)) in self._answers:
            return self._answers[key]
        return self._answers.get(_key(_undecorated(answer)))

    def _field_in(self, answer: str, reply: str) -> Value:
        """The value at `field`. In a logged message the path may start at the top, as `choices[0].message` does."""
        value = read_field(plainly_spaced(answer), self.field, self._steps)
        if value.cause == "no_field" and message_text(logged := _unfenced(reply)) != logged:
            return read_field(plainly_spaced(logged), self.field, self._steps)
        return value

    def _from_value(self, value: Value) -> Verdict:
        """The verdict or score for the text that `field` or `pattern` found."""
        if value.cause:
            return Verdict(cause=value.cause)
        if self.scores:
            score, out_of = score_of(_undecorated(value.text))
            if score is None:
                return Verdict(cause="no_number", part=value.part)
            if self.score_range and not self.score_range[0] <= score <= self.score_range[1]:
                return Verdict(cause="out_of_range", part=value.part)
            return Verdict(part=value.part, score=-score if self.negate_scores else score, out_of=out_of)
        code = self.code_of(value.text)
        if code is None and (found := SIGNED.fullmatch(_undecorated(value.text))):
            code = self._numbers.get(quantity(found, found["sign"], self._top))
        if value.alternative and self.code_of(value.alternative) not in (None, code):
            return Verdict(cause="ambiguous", part=value.part)
        return Verdict(code, "off_scale" if code is None else "", part=value.part)

    def _from_text(self, text: str) -> Verdict:
        """The verdict in free text, from its whole answers and its markers. If they disagree, it is ambiguous."""
        if "\n" not in text and (code := self.code_of(text)) is not None:
            return Verdict(code, part=text)
        answers = self._whole_answers(text)
        marked = self._markers.read(text) if self.markers else None
        if answers and self._solves_the_task_first(text, marked):
            answers = {part: code for part, code in answers.items() if part.startswith("p: ")}
        codes = set(answers.values())
        if marked is None or (codes and not marked.conflict and marked.code is None):
            return self._one_of({*codes}, next(iter(answers), ""))
        if codes - {marked.code}:
            return Verdict(cause="ambiguous", part=marked.part, conflict=True)
        return marked

    def _solves_the_task_first(self, text: str, marked: Verdict | None) -> bool:
        """Whether the first line may be the judge's own answer to the item, as a `4` before "A got this right"."""
        first, _, rest = text.partition("\n")
        first, is_pair = _undecorated(first), "[[A>B]]" in self.markers
        if marked and marked.code is not None:
            return "[[" in rest and (is_pair or first.isdecimal()) and not self._markers.is_tag(first)
        if not is_pair or all(self.code_of(line) is not None for line in rest.splitlines() if line.strip()):
            return False
        if (code := self.code_of(first)) is None:
            return False
        named, chosen = _NAMED_SIDE.search(plain(rest)), "AACBB"[code]
        if first.isdecimal():
            return not (named and named[1] == chosen and _PREFERS.search(named[2]))
        return named is not None and chosen != "C" and not re.search(rf"\b{chosen}\b", rest)

    def _whole_answers(self, text: str) -> dict[str, int]:
        """The codes of any fields `p`, and of lines that hold only an answer, if the first line does and is no tag."""
        found = {}
        if self.symbols and _HAS_FIELD.search(text):
            found = {f"p: {value}": self.code_of(value) for value in map("".join, _FIELD.findall(text))}
        lines = text.splitlines()
        if lines and self.code_of(lines[0]) is not None and not self._markers.is_tag(lines[0]):
            found |= {line: self.code_of(line) for line in lines}
        return {part: code for part, code in found.items() if code is not None}

    @staticmethod
    def _one_of(codes: set[int | None], part: str) -> Verdict:
        if len(codes) > 1:
            return Verdict(cause="ambiguous")
        code = next(iter(codes), None)
        return Verdict(code, "unreadable" if code is None else "", part=part)

    def _from_logprobs(self, logprobs: tuple[tuple[str, float], ...]) -> Verdict:
        """The likeliest code, with the probabilities of the codes scaled to sum to 1."""
        raw = dict.fromkeys(self.symbols, 0.0)
        for token, logprob in logprobs:
            if (symbol := token.strip(SPACE_MARKS)) in raw and logprob > _MASKED:
                raw[symbol] += math.exp(logprob)
        mass = sum(raw.values())
        if not mass > 0:
            return Verdict(cause="no_probability")
        shares = tuple(probability / mass for probability in raw.values())
        if shares.count(max(shares)) > 1:
            return Verdict(None, "equal_probability", shares, mass)
        code = shares.index(max(shares))
        return Verdict(code, "", shares, mass, f"{self.symbols[code]}, with probability {shares[code]:.2f}")

    @cached_property
    def _answers(self) -> dict[str, int]:
        answers = self.markers | self.words | {symbol: code for code, symbol in enumerate(self.symbols)}
        return {_key(answer): code for answer, code in answers.items()}

    @cached_property
    def _longest(self) -> int:
        return _LONGEST_ANSWER + max(map(len, self._answers), default=0)

    @cached_property
    def _numbers(self) -> dict[float | None, int]:
        found = ((SIGNED.fullmatch(answer), code) for answer, code in self._answers.items())
        return {
            float(one[0]): code for one, code in found if one and one.end("value") == one.end() and "," not in one[0]
        }

    @cached_property
    def _top(self) -> float:
        return max(filter(None, self._numbers), default=0.0)

    @cached_property
    def _markers(self) -> Markers:
        return Markers(self.markers)

    @cached_property
    def _pattern(self) -> Pattern:
        return Pattern(self.pattern)

    @cached_property
    def _steps(self) -> list[str]:
        return steps_of(self.field)


def numbered(scale: Scale) -> tuple[str, ...]:
    """The default symbols: the codes, counted from 1."""
    return tuple(str(code + 1) for code in range(scale.codes))


def answer_in(reply: str) -> str | None:
    """A reply without its thinking, and without a fence around the rest. None if the thinking never ends."""
    if (text := message_text(_unfenced(reply))) is None:
        return None
    # Within the judge's own JSON, a mark of thinking is a quotation.
    if parsed_whole(text := _unfenced(text)) is not None:
        return text
    return None if (text := without_thinking(text)) is None else _unfenced(text)


def _unfenced(text: str) -> str:
    text = text.strip()
    fence = _FENCE.match(text) if text.endswith("```") else None
    return text[fence.end() : -3].strip() if fence else text


def _bare_score(text: str) -> Value:
    """The score's text: the JSON field `score`, what stands in `[[…]]` or after `Score:`, or else the whole reply."""
    if isinstance(parsed_whole(text), JsonObject) and not (value := read_field(text, "score", ["score"])).cause:
        return value
    first, *others = dict.fromkeys(_BRACKETED.findall(plain(text)) or _NAMED_SCORE.findall(plain(text)) or [text])
    return Value(cause="ambiguous") if others else Value(first, first)


def _key(answer: str) -> str:
    return re.sub(r" ?([^\w ]) ?", r"\1", label_key(answer))


def _undecorated(answer: str) -> str:
    # A leading full stop is a decimal point, not decoration.
    return plain(answer).rstrip(_DECORATION).lstrip(_DECORATION.replace(".", ""))


def _built_in_json_verdict(text: str) -> str | None:
    """Parse a built-in JSON verdict: the value of `p`, if the text is one JSON object that has that key once."""
    if not isinstance(fields := parsed_whole(text), JsonObject):
        return None
    values = [value for name, value in fields if name.strip().casefold() == "p"]
    return as_text(values[0]) if len(values) == 1 and isinstance(values[0], str | bool) else None
