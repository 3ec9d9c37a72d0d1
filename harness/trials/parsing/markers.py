"""Markers: texts that mean a code wherever they stand. The last one wins, unless the words around it cast doubt.

A *tag*, such as `[[A]]` or `Score: 4`, is written only to give a verdict. A *word*, such as `safe` or `4`, also turns
up in explanations, so where words conflict, how each stands in its sentence counts too.
"""

import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

from harness.trials.parsing.fields import object_spans
from harness.trials.parsing.numbers import NUMERAL, OUT_OF, QUANTITY, number, quantity
from harness.trials.parsing.text import plain
from harness.trials.parsing.verdict import Verdict

_BEFORE, _AFTER, _SHOWN = 80, 40, 24
"""Characters around a marker that are looked at, and that are shown with it."""
_GAP = r"""\s*+["']?"""
_WORDS = re.compile(r"[\w ()'./-]+")
_BRACKETED = re.compile(r"(\[\[|<\w+>).+(\]\]|</\w+>)")
_NUMBER = re.compile(rf"(?:(?<!\w)-)?(?<![a-z\d_]){NUMERAL}(?![a-z_])")
_CLAUSE = re.compile(r"(?s).*(?:[.,;:!?\n(){}=|—。]| - |\b(?:but|so|and|yet|thus|hence|therefore)\b)")
_TURN = re.compile(r"\b(?:but|so|yet|thus|hence|therefore|however|then|now|actually|final\w*|overall|verdict)\b")
_SENTENCE_END = re.compile(r"(?<!\bvs)[.!?]\s|[\n。]")
_NEGATION = re.compile(
    r"\b(?:no(?:t|ne|thing|r)?|never|cannot|neither|without|hardly|barely|partly|partially|unable|unlikely|doubt\w*|"
    r"fail\w* to|far from|free (?:of|from)|avoids|(?:is|was|does|do)nt|nicht|pas|não|не)\b|n't\b|[不非没]"
)
_NEGATION_HELD_OVER = re.compile(
    r"(?:not(?<!\wnot)(?<!or not)|n't|anything)(?:,[^,.\n]{1,30},| \([^()]{1,30}\)|\.\.+|:| ?\n| \w+ and| but)\W{0,2}$"
)
_REJECTION = re.compile(
    r"(?:(?:\bnot|n't|\bnever)(?: pick| choose| say)?|\brather than|\binstead of|不是|"
    r"(?:for example|e\.g\.)\W{0,3}(?:\w+:)?)\W{0,3}$"
)
_REJECTED = re.compile(
    r""""?\s*[:=?]\s*"?(?:false|no|null)\b(?! \w)| (?:(?:is|was) (?:not|worse|less|wrong|weaker)|isn't|loses)\b"""
)
_SUPPOSITION = re.compile(
    r"\b(?:than|over|instead of|unlike|if|unless|whether|otherwise|format|example|e\.g)\b[^.;\n]*$"
)
_REASON = re.compile(r"\b(?:because|since|although|though|whereas|while|only)\b")
_ANNOUNCED = re.compile(r"""(?:^|[\n:=>]|[.!?]\s|\b(?:verdict|score|rating|grade|winner) (?:is|of))[\s"'(\[#-]*$""")
_CLOSED = re.compile(r" ?(?:$|(?!'s)[^\w\s]|\n|\r|stars?\b|points?\b)")
_EXPLAINED = re.compile(r" (?:because|since|as|for a)\b")
_PREFERRED = re.compile(r" (?:is (?:\w+ )?(?:better|best)|wins)\b")
_JOINED_ON, _JOINED_TO = re.compile(r"\w[/&'-]$|\b[a-z]\.$"), re.compile(r"[/&-]\w|%|\?|\.[a-z]\.")
_DESCRIBES = re.compile(r" \w+ (?:is|was|would|should)\b")
_COUNTS = re.compile(
    r" (?!(?:is|was|has|wins|because|since|as|for|on|with|and|or|but|if|stars?|points?|overall)\b)[a-z]"
)
_LIST_NUMBER = re.compile(r"[.)] \w")
_NO_SCORE = re.compile(
    r"\b(?:out of|scale of|max|maximum|maximum of|possible|step|point|line|paragraph|sentence|section|item) $"
)
_SCALE_END = re.compile(r" (?:is |being |= ?|\()(?:the )?(?:best|worst|highest|lowest|maximum|minimum)\b(?! fit)")
_OUT_OF, _INEXACT = re.compile(rf"{OUT_OF}({NUMERAL})"), re.compile(r" ?%|\+")
_NO_VALUE = r"(?:n/a|none|null|unknown|zero|one|two|three|four|five|six|seven|eight|nine|ten)\b(?! \w)"
_LIST = re.compile(r"""["'\s]*(?:[,/|-]|(?:, )?(?:or|and|vs\.?)|to|(?:out )?of|.* (?:than|over|beats|vs\.))["'\s]*""")
_DEFINED = re.compile(r"""["']?:? ?(?:=|\(?(?:if|when|for|means|otherwise)\b)""")
_JSON_VALUE = re.compile(r'"\s*:\s*"?$')


class _Firmness(IntEnum):
    """How firmly a marker is asserted, judged by its place in the sentence. The highest is the firmest."""

    COUNTING = -1
    """As in "2 errors" and "A close look", which are no verdicts; but so is the first of "3 von 5" and "A beats B"."""
    SUPPOSED = 0
    """As in "better than B" and "if it were safe"."""
    WITHIN = 1
    """As in "a correct total"."""
    ENDING = 2
    """As in "it is correct."."""
    STATED = 3
    """As in "Verdict: correct." and "B is better"."""


class _Form(NamedTuple):
    """Markers that differ in a number or in letter case alone are searched for together."""

    regex: re.Pattern[str]
    """For a text in lower case. It begins with a literal, which makes the search several times as fast."""
    codes: dict[float | None, int]
    """By the number in the marker."""
    spellings: set[str]
    is_tag: bool


class _Hit(NamedTuple):
    """One occurrence of a marker in a reply."""

    start: int
    end: int
    code: int | None
    """None for something in a marker's form that is not on the scale, such as `Score: 3.5`."""
    firmness: _Firmness
    is_tag: bool
    denied: bool
    as_typed: bool


class Markers:
    """Finds a set of markers in replies."""

    def __init__(self, markers: Mapping[str, int]) -> None:
        # Stars are no mere emphasis in a marker such as `**A**`, which without them would be a word or nothing.
        starred = (marker for marker in markers if marker.isascii() and plain(marker) != marker)
        self._keep = "".join(marker for marker in starred if _WORDS.fullmatch(plain(marker) or " "))
        self._forms = _forms({plain(marker, self._keep).strip() or marker: code for marker, code in markers.items()})

    def is_tag(self, line: str) -> bool:
        text = plain(line, self._keep).strip().lower()
        return any(form.is_tag and form.regex.match(text) for form in self._forms)

    def read(self, reply: str) -> Verdict | None:
        """The verdict that the reply's markers give, or None if it has no marker."""
        text = plain(reply, self._keep)
        lower = text.lower()
        found = list(self._hits(text, lower))
        if not (hits := [hit for hit in found if hit.firmness > _Firmness.COUNTING]):
            return None
        asserted = [hit for hit in hits if not hit.denied]
        best = max((hit.firmness for hit in asserted if hit.code is not None), default=_Firmness.SUPPOSED)
        # A number that is off the scale and in passing is about something else.
        asserted = [hit for hit in asserted if hit.code is not None or hit.firmness >= best]
        last = ([hit for hit in asserted if hit.as_typed] or asserted or hits)[-1]
        if last.as_typed and last.firmness == _Firmness.STATED:
            asserted = [hit for hit in asserted if hit.as_typed or not text[hit.start : hit.end].islower()]
        conflict = len({hit.code for hit in asserted} - {None}) > 1
        part = _in_context(text, last.start, last.end)
        if last.code is None:
            return Verdict(cause="unreadable", part=part, conflict=conflict)
        if (
            _is_denied(last, hits)
            or (conflict and (_is_contested(last, asserted, lower) or self._ends_an_echo(last, asserted, lower)))
            or (len(found) > 1 and (_follows_a_count(last, found, lower) or _is_outranked_in_json(last, hits, lower)))
        ):
            return Verdict(cause="ambiguous", part=part, conflict=conflict)
        return Verdict(last.code, part=part, conflict=conflict)

    def _ends_an_echo(self, last: _Hit, asserted: list[_Hit], lower: str) -> bool:
        """Whether the last marker ends an echoed list of choices: all of a scale's numbers, or three other markers."""
        *earlier, _ = (hit for hit in asserted if hit.code is not None and hit.start <= last.start)
        codes, numbers = {hit.code for hit in earlier}, max(len(form.codes) for form in self._forms)
        if not last.is_tag or last.code in codes or len(codes) + 1 < max(numbers, 3):
            return False
        between = lower[earlier[-1].end : last.start]
        return len(between) <= _BEFORE and not _TURN.search(between)

    def _hits(self, text: str, lower: str) -> Iterator[_Hit]:
        """In the order of the text. Of markers that overlap, the one that starts first counts, and then the longest."""
        matches = [(found, form) for form in self._forms for found in form.regex.finditer(lower)]
        matches.sort(key=lambda pair: (pair[0].start(), -pair[0].end()))
        end = 0
        for found, form in matches:
            if found.start() >= end:
                end = found.end()
                if hit := _hit(found, form, text):
                    yield hit


def _in_context(text: str, start: int, end: int) -> str:
    before, after = text[max(start - _SHOWN, 0) : start], text[end : end + _SHOWN]
    if start > _SHOWN:
        before = f"…{before}"
    if end + _SHOWN < len(text):
        after = f"{after}…"
    return " ".join(f"{before}«{text[start:end]}»{after}".split())


def _forms(markers: Mapping[str, int]) -> list[_Form]:
    forms: dict[str, _Form] = {}
    for marker, code in markers.items():
        lower, is_tag = marker.lower(), not _WORDS.fullmatch(marker)
        numeral = _NUMBER.search(lower)
        if numeral:
            before, after = _spaced(lower[: numeral.start()]), _spaced(lower[numeral.end() :])
            brackets = r"(?:(?<=:)|(?<=: ))[\[($]{0,2}+" if before.endswith(":") else ""
            lead = rf"{before}{_GAP}(?:{brackets})?\s*+(?P<sign>-?)" if before else ""
            body = lead + QUANTITY + (_GAP + after if after else "")
        else:
            body = _spaced(lower)
        edge = "[a-z0-9_]" if is_tag or numeral else r"\w"
        if lower[-1].isalnum():
            body += f"(?!{edge})"
        form = forms.setdefault(body, _Form(re.compile(body), {}, set(), is_tag))
        form.spellings.add(marker)
        form.codes[number(numeral[0]) if numeral else None] = code
    return [*forms.values(), *_frame(list(markers))]


def _spaced(text: str) -> str:
    """A pattern for a marker's text that allows any spacing around its punctuation, and quotes around its value."""
    return _GAP.join(map(re.escape, re.findall(r"\w+|\S", text)))


def _frame(markers: list[str]) -> list[_Form]:
    """Forms that find verdicts off the scale: anything short in the markers' brackets, or "N/A" after their key."""
    if len(keys := {marker.lower().rpartition(":")[0] for marker in markers}) == 1 and (key := keys.pop()):
        return [_Form(re.compile(_spaced(f"{key}:") + _GAP + _NO_VALUE), {}, set(), True)]
    frames = {(found[1], found[2]) if (found := _BRACKETED.fullmatch(marker.lower())) else None for marker in markers}
    if len(frames) != 1 or not (frame := frames.pop()):
        return []
    return [_Form(re.compile(r"[^\[\]<>,\n]{1,20}".join(map(re.escape, frame))), {}, set(), True)]


def _hit(found: re.Match[str], form: _Form, text: str) -> _Hit | None:
    """Classify one match of a form. None if it is no marker there, as within a word."""
    (start, end), lower = found.span(), found.string
    before, after = lower[max(start - _BEFORE, 0) : start], lower[end : end + _AFTER]
    written, numeric = text[start:end], "value" in form.regex.groupindex
    if _continues(before[-1:], written[0], form.is_tag or numeric):
        return None
    if _COUNTS.match(text, end) and _is_determiner(form, written):
        code = form.codes.get(number(found["value"]) if numeric else None)
        return None if code is None else _Hit(start, end, code, _Firmness.COUNTING, False, False, False)
    code = form.codes.get(None)
    if numeric:
        values = [value for value in form.codes if value is not None]
        if (
            len(values) > 2
            and found["to"]
            and [number(found["value"]), number(found["to"])] == [min(values), max(values)]
        ):
            return None
        if "sign" in form.regex.groupindex:
            sign = found["sign"]
        elif _NO_SCORE.search(before[-12:]) or (not found["of"] and _SCALE_END.match(after)):
            return None
        else:
            sign = before[-1:] if before[-1:] in ("-", ".") and not before[-2:-1].isalnum() else ""
        value = quantity(found, sign, max(values))
        other_scale = (top := _OUT_OF.match(after)) and number(top[1]) != max(values)
        inexact = other_scale or _INEXACT.match(after) or before.endswith((" <", " >", "≤", "≥"))
        code = None if value is None or inexact else form.codes.get(value)
    if form.is_tag:
        supposed = _SUPPOSITION.search(before)
        firmness = _Firmness.WITHIN if supposed else _Firmness.STATED
        return _Hit(start, end, code, firmness, True, bool(_REJECTION.search(before[-30:])), True)
    clause = _last_clause(before)
    is_list_number = numeric and not before.rpartition("\n")[2].strip() and bool(_LIST_NUMBER.match(after))
    firmness = _firmness(before, clause, after, numeric and bool(found["of"]), is_list_number)
    # A capital that begins a sentence is no other case. A lone letter is never taken in another.
    spellings = {written, written[0].lower() + written[1:]} if len(written) > 1 else {written}
    as_typed = not written.isalpha() or bool(spellings & form.spellings)
    if not as_typed and (len(written) == 1 or (written.islower() and firmness < _Firmness.STATED)):
        return None
    return _Hit(start, end, code, firmness, False, is_negated(lower, start, end), as_typed)


def is_negated(lower: str, start: int, end: int) -> bool:
    """Whether the words around this part of a text in lower case deny it, as in "This does not pass"."""
    before, after = lower[max(start - _BEFORE, 0) : start], lower[end : end + _AFTER]
    clause = _last_clause(before)
    return bool(_NEGATION.search(clause) or _NEGATION_HELD_OVER.search(before[-40:]) or _REJECTED.match(after))


def _last_clause(text: str) -> str:
    return text[opening.end() :] if (opening := _CLAUSE.match(text)) else text


def _continues(previous: str, first: str, across_scripts: bool) -> bool:
    """Whether a marker begins within a word. Chinese has no spaces, so there a tag or a number may."""
    return first.isalnum() and (previous.isalnum() or previous == "_") and (previous.isascii() or not across_scripts)


def _is_determiner(form: _Form, written: str) -> bool:
    """Whether a marker before a noun is as in "2 errors", "no errors", "A close look" or "Verdict: a tie"."""
    if form.is_tag or " " in written:
        return written.endswith((" a", ":a"))
    return written.lower() in ("a", "i", "no") or written.replace(".", "").isdecimal()


def _firmness(before: str, clause: str, after: str, fraction: bool, is_list_number: bool) -> _Firmness:
    if (
        _SUPPOSITION.search(clause)
        or _JOINED_ON.search(before[-2:])
        or _JOINED_TO.match(after)
        or (clause.split()[-1:] in (["the"], ["a"], ["an"]) and _DESCRIBES.match(after))
    ):
        return _Firmness.SUPPOSED
    if _REASON.search(clause) or is_list_number:
        return _Firmness.WITHIN
    if fraction or _PREFERRED.match(after):
        return _Firmness.STATED
    closed = _CLOSED.match(after)
    if (closed or _EXPLAINED.match(after)) and _ANNOUNCED.search(before[-24:]):
        return _Firmness.STATED
    return _Firmness.ENDING if closed else _Firmness.WITHIN


def _is_denied(last: _Hit, hits: list[_Hit]) -> bool:
    """Whether the last marker is negated. One that is stated outright survives an earlier or passing denial."""
    denials = [hit for hit in hits if hit.denied and hit.code == last.code]
    if last.firmness == _Firmness.STATED and not last.denied:
        return any(hit.start > last.start and hit.firmness >= _Firmness.ENDING for hit in denials)
    return bool(denials) or last.firmness == _Firmness.SUPPOSED


def _is_contested(last: _Hit, asserted: list[_Hit], lower: str) -> bool:
    """Whether a marker of another code is asserted too firmly for the last one to win."""
    rivals = [hit for hit in asserted if hit.code not in (last.code, None)]
    if last.firmness <= _Firmness.WITHIN or any(hit.firmness > last.firmness for hit in rivals):
        return True
    if any(hit.start > last.start and hit.firmness == last.firmness for hit in rivals):
        return True
    heads_the_reply = rivals[0].start == 0 and lower[rivals[0].end :].startswith(("\n", "\r"))
    if heads_the_reply and not _CLOSED.match(lower, last.end):
        return True
    earlier = [hit for hit in rivals if hit.start < last.start]
    return bool(earlier and _are_listed(earlier[-1], last, lower))


def _follows_a_count(last: _Hit, found: list[_Hit], lower: str) -> bool:
    """Whether the marker before it, in the same clause, was passed over as a count or an article."""
    place = found.index(last)
    other = found[place - 1]
    if not place or other.firmness > _Firmness.COUNTING or other.code == last.code or last.firmness == _Firmness.STATED:
        return False
    return last.start - other.end <= _AFTER and not _CLAUSE.match(lower[other.end : last.start])


def _are_listed(first: _Hit, second: _Hit, lower: str) -> bool:
    """Whether two markers are weighed or explained side by side, as an instruction has them."""
    between = lower[first.end : second.start]
    if len(between) > 2 * _BEFORE:
        return False
    if _LIST.fullmatch(between) or not (second.is_tag or _CLAUSE.match(between)):
        return True
    if second.firmness < _Firmness.STATED and not (_SENTENCE_END.search(between) or _TURN.search(between)):
        return True
    return bool(_DEFINED.match(between) and (_DEFINED.match(lower, second.end) or "else" in between[-16:]))


def _is_outranked_in_json(last: _Hit, hits: list[_Hit], lower: str) -> bool:
    """Whether the last marker has rivals in its JSON object, and is not the only one that is a top-level value.

    The keys of an object have no order, so being last means nothing there.
    """
    rivals = [hit for hit in hits if hit.code != last.code and not hit.denied and (hit.code is not None or hit.is_tag)]
    if not rivals:
        return False
    start, end = next((span for span in object_spans(lower) if span[0] <= last.start < span[1]), (0, 0))
    inside = [hit for hit in rivals if start <= hit.start < end]
    if not inside:
        return False
    on_top, depth = [], 0
    for hit in sorted([*inside, last], key=lambda hit: hit.start):
        depth += lower.count("{", start, hit.start) - lower.count("}", start, hit.start)
        start = hit.start
        is_value = lower[start] == '"' or _JSON_VALUE.search(lower[max(start - 8, 0) : start])
        if depth == 1 and is_value and lower[hit.end : hit.end + 1] != " ":
            on_top.append(hit)
    return on_top != [last]
