"""A comparison's first screen: four fixed questions, and the sentences that answer each."""

from collections.abc import Iterator, Sequence

from harness.analyses.agreement.correlation import CORRELATION, CORRELATION_LEAN
from harness.analyses.agreement.labels import RECALL
from harness.analyses.agreement.lean import LEAN
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.claim_rules import OVERALL_CHANGE, Outcome
from harness.analyses.keys import Pair
from harness.analyses.replies.unusable import UNUSABLE_SHARE
from harness.analyses.rows import Row
from harness.comparison.changes import Change, ComparedFigure, CriterionComparison, largest_first
from harness.comparison.differences import NO_VERDICT_SHARE
from harness.comparison.items import BROKEN, FIXED
from harness.report.claims import Claim
from harness.report.gauge import difference_gauge
from harness.report.questions import NEXT, Answer, Question
from harness.report.units import NUMBER, PERCENT, POINTS, worst_case
from harness.report.wording import count, joined, listed, people, slice_name

WORSE = "Did anything get worse?"
BETTER = "Did anything get better?"
ELSE = "What else changed?"
_MOST_WORSE = 4
_MOST_BETTER = 2
_MOST_UNTESTED = 2


def questions(
    parts: Sequence[CriterionComparison],
    worse: Sequence[Change],
    better: Sequence[Change],
    unchecked: Sequence[str],
    changes_of_setup: Sequence[str],
    gate_failed: bool,
    alarms: Sequence[str],
    items_left_out: Sequence[str],
    other_periods: Sequence[str],
) -> list[Question]:
    """Return the questions of a comparison's first screen, with their answers.

    `unchecked` has sentences on what was not compared, and `changes_of_setup` on the judges or criteria that are new.
    `alarms` has them on the alarms that ring only in B, and `items_left_out` on B's items that were not compared.
    `other_periods` has them if some of the compared items come before B's graded periods.
    """
    losses = _shown(worse, _MOST_WORSE)
    if alarms:
        losses.append(Answer(_fact("An alarm rings in B that did not ring in A.", joined(*alarms)), parts[0].anchor))
    if other_periods:
        claim = _fact("B is graded only on its later periods.", joined(*other_periods), Outcome.CANNOT_TELL)
        losses.append(Answer(claim, parts[0].anchor))
    if items_left_out:
        claim = _fact("Some of B's items were not compared.", joined(*items_left_out), Outcome.CANNOT_TELL)
        losses.append(Answer(claim, parts[0].anchor))
    new_in_b = bool(changes_of_setup or items_left_out)
    if unchecked:
        headline = "More may have got worse" if worse else "Something may have got worse"
        claim = _fact(f"{headline}, since the comparison is incomplete.", joined(*unchecked), Outcome.CANNOT_TELL)
        losses.append(Answer(claim, parts[0].anchor))
    if not worse and _tested(parts):
        losses.append(_no_loss(parts, partial=bool(unchecked or alarms or other_periods) or new_in_b))
    others = [
        *_grades(parts),
        *_verdicts_changed(parts),
        *(_untested(one) for one in _moved_untested(parts)[:_MOST_UNTESTED]),
    ]
    if changes_of_setup:
        others.append(Answer(_fact("The runs are set up differently.", joined(*changes_of_setup)), parts[0].anchor))
    step = _next_step(parts, worse, better, bool(unchecked), new_in_b, gate_failed)
    if alarms:
        step = joined(step if worse else "", "Read in B's own report why its alarm rings, before you rely on B.")
    elif other_periods:
        advice = "Read in B's own report how it does in its graded periods, before you rely on B."
        step = joined(step if worse or gate_failed else "", advice)
    return [
        Question(WORSE, losses),
        Question(BETTER, _shown(better, _MOST_BETTER) or [_no_gain(parts)]),
        Question(ELSE, others or [Answer(_fact("Nothing."), parts[0].anchor)]),
        Question(NEXT, step=step),
    ]


def claim_of(change: Change) -> Claim:
    """Word a change that passed its test, for the worse or for the better, as a claim."""
    row = change.line.row
    headline = f"{_criterion(change.part)}{_what_changed(change)}."
    detail = _figure(change.line)
    gauge = difference_gauge(row, change.line.units[1])._replace(clear=True)
    return Claim(OVERALL_CHANGE, Outcome.FOUND, (row,), headline, detail, row.judge, gauge=gauge)


def _fact(headline: str, detail: str = "", outcome: Outcome = Outcome.FOUND) -> Claim:
    return Claim(OVERALL_CHANGE, outcome, (), headline, detail)


def _criterion(part: CriterionComparison) -> str:
    return f"{part.criterion}: " if part.criterion else ""


def _shown(changes: Sequence[Change], most: int) -> list[Answer]:
    """Return an answer for each of the first `most` changes, and one that names the rest."""
    answers = [Answer(claim_of(change), change.part.anchor) for change in changes[:most]]
    if rest := changes[most:]:
        names = [
            f"{_criterion(part)}{line.judge}, {part.figure_name(line.row)}" for part, line in rest if not line.row.slice
        ]
        if slices := len(rest) - len(names):
            names = [*names[:5], count(slices, "slice")]
        more = _fact(f"The tables have {len(rest):,} more.", f"{'; '.join(names[:6])}.")
        answers.append(Answer(more, rest[0].part.anchor))
    return answers


def _what_changed(change: Change) -> str:
    """Say how a figure moved, in the direction of its estimate, as a sentence without its full stop."""
    part, line = change
    row, judge = line.row, line.judge
    assert line.a is not None and line.b is not None
    if len(part.conditions(judge)) > 1 and not line.test:
        judge += f" under {row.condition}"
    whom = people(part.context, str(row.pool))
    rose = row.estimate > 0
    share = PERCENT if abs(row.estimate) >= 0.05 else line.units[0]
    now = share(line.b)
    before = f"{'up' if rose else 'down'} from {share(line.a)}"
    where = f" on “{slice_name(row.slice)}”" if row.slice else ""
    if row.probe:
        return f"The {row.probe.name} probe now works on {judge} {now} of the time, {before}"
    if row.metric is RECALL:
        return f"{judge} now finds {now} of the items that {whom} labelled {part.labels(row)}, {before}"
    if row.metric is CORRELATION:
        return f"{judge} follows {whom} {'more' if rose else 'less'} closely{where}"
    if row.metric is AGREEMENT:
        agrees = "gives the same rating as" if part.context.scale.graded else "agrees with"
        return f"{judge} now {agrees} {whom} {now} of the time{where}, {before}"
    if row.metric is NO_VERDICT_SHARE:
        items = f"the items that {whom} labelled {part.labels(row)}" if row.subject else "items"
        return f"{judge} now has no verdict on {now} of {items}, {before}"
    if row.metric is UNUSABLE_SHARE:
        return f"{judge} now gives an unusable reply {now} of the time, {before}"
    if row.metric in (LEAN, CORRELATION_LEAN):
        toward, away = Pair(*row.pool).favoured(row.estimate)
        return f"{judge} has moved toward the {toward} pool, and away from the {away} pool"
    return f"{judge} now changes its verdict with the order on {now} of items, {before}"


def _figure(line: ComparedFigure) -> str:
    row, (level, change) = line.row, line.units
    assert line.a is not None and line.b is not None
    rests = count(row.n, "reply", "replies") if row.metric is UNUSABLE_SHARE or row.probe else count(row.n, "item")
    if row.metric in (CORRELATION, CORRELATION_LEAN, LEAN):
        name = "correlation" if row.metric is CORRELATION else "lean"
        if row.metric is LEAN:
            level = change
        return f"Its {name} went from {level(line.a)} to {level(line.b)} on {rests}: {change.figure(row)}."
    name = f"change in {row.metric}" if row.metric in (RECALL, AGREEMENT) else "change"
    return f"The {name} is {change.figure(row)}, on {rests}."


def _tested(parts: Sequence[CriterionComparison]) -> list[Change]:
    """Return the differences that were tested for a change, on every criterion."""
    return [Change(part, line) for part in parts for line in part.lines if line.worse]


def _anything_changed(parts: Sequence[CriterionComparison]) -> bool:
    return any(tally.changed for part in parts for tally in part.tallies.values()) or any(
        abs(line.row.estimate) > 0 for part in parts for line in part.lines
    )


def _unsettled(parts: Sequence[CriterionComparison], direction: int) -> Change | None:
    """Return the largest tested difference whose interval excludes zero in this direction, if there is one.

    Those that multiple comparisons do not readily explain come first.
    """
    pointing = largest_first(one for one in _tested(parts) if one.line.direction == direction)
    return next((one for one in pointing if _is_suggestive(one.line)), pointing[0] if pointing else None)


def _is_suggestive(line: ComparedFigure) -> bool:
    decision = line.better if line.direction > 0 else line.worse
    return bool(decision and decision.suggestive)


def _pointing(change: Change, parts: Sequence[CriterionComparison], opening: str, noun: str) -> Answer:
    """Word a difference whose interval excludes zero, but which fails the adjusted test.

    `opening` is the plain answer, which the sentence begins with.
    """
    what = f"{_criterion(change.part)}{_what_changed(change)}"
    figures = count(len(_tested(parts)), "figure")
    if _is_suggestive(change.line):
        headline = f"{opening}, but the data point toward a {noun}: {what}."
        detail = joined(_figure(change.line), f"It is not settled, since {figures} were compared.")
    else:
        headline = f"{opening}."
        detail = joined(
            f"One figure points toward a {noun}, as one of {figures} could by chance: {what}.", _figure(change.line)
        )
    return Answer(_fact(headline, detail, Outcome.CANNOT_TELL), change.part.anchor)


def _no_loss(parts: Sequence[CriterionComparison], partial: bool) -> Answer:
    """Answer "Did anything get worse?" where no loss was found.

    It says that nothing got worse only if every tested figure rules out a loss. Otherwise it says what loss could have
    been missed. `partial` is true if the runs could be compared only in part.
    """
    tested = _tested(parts)
    anchor = parts[0].anchor
    no, nothing = ("In what was compared, no", "In what was compared, nothing") if partial else ("No", "Nothing")
    if not _anything_changed(parts):
        return Answer(_fact(f"{no} verdict changed.", outcome=Outcome.ABSENT), anchor)
    not_shown = f"{nothing} is shown to have got worse"
    figures = count(len(tested), "figure")
    if not (still_open := _open(parts)):
        detail = joined(f"That holds for all {figures} checked.", _scope(parts))
        return Answer(_fact(f"{nothing} got worse by enough to matter.", detail, Outcome.ABSENT), anchor)
    if (rare := _too_few_failures(still_open)) and rare.line.row.estimate < 0:
        detail = f"{_criterion(rare.part)}{_what_changed(rare)}, but that rests on {count(rare.line.row.n, 'item')}."
        headline = f"{not_shown}, but there are too few failures to rule out a large loss."
        return Answer(_fact(headline, detail, Outcome.CANNOT_TELL), rare.part.anchor)
    if pointing := _unsettled(parts, -1):
        return _pointing(pointing, parts, not_shown, "loss")
    detail = f"Of {figures} checked, {len(still_open):,} could hide a loss that matters."
    if widest := _widest(still_open):
        (part, line) = widest
        anchor = widest.part.anchor
        detail = joined(
            detail,
            f"{_criterion(part)}{line.judge}'s {_named(widest)} changed by {line.units[1].figure(line.row)}.",
            worst_case(line.row) if line.worse and line.worse.overturned else "",
        )
    else:
        detail = joined(detail, "They rest on too few independent items to say how large.")
    return Answer(_fact(f"{not_shown}.", joined(detail, _scope(parts)), Outcome.CANNOT_TELL), anchor)


def _named(change: Change) -> str:
    """Name the figure, in words that can follow "the judge's"."""
    row = change.line.row
    if row.slice:
        return f"{row.metric} on “{slice_name(row.slice)}”"
    name = change.part.figure_name(row)
    if row.probe:
        return f"weakness to the {row.probe.name} probe"
    return name if row.metric in (RECALL, AGREEMENT, CORRELATION) else f"share of {name}"


def _open(parts: Sequence[CriterionComparison]) -> list[Change]:
    """Return the tested differences that could still hide a loss that matters."""
    return [one for one in _tested(parts) if not _rules_out_a_loss(one.line)]


def _rules_out_a_loss(line: ComparedFigure) -> bool:
    """Whether this difference rules out a loss that matters.

    A gain does, even on too few items to call a small loss absent, unless missing verdicts could undo it.
    """
    return bool(line.worse and line.worse.absent) or (line.direction > 0 and _largest_loss(line.row) == 0)


def _too_few_failures(still_open: Sequence[Change]) -> Change | None:
    """Of the failure's recalls that have no trustworthy interval, return the one that fell furthest."""
    recalls = (one for one in still_open if one.line.row.metric is RECALL and one.line.row.unreliable)
    failures = (one for one in recalls if one.line.row.subject == one.part.context.failure)
    return min(failures, key=lambda one: one.line.row.estimate, default=None)


def _widest(still_open: Sequence[Change]) -> Change | None:
    """Return the open difference that could hide the largest loss.

    The failure's recall is preferred, and a slice is taken only as a last resort.
    """

    def rank(change: Change) -> tuple[bool, bool, float]:
        row = change.line.row
        return row.metric is RECALL and row.subject == change.part.context.failure, not row.slice, _largest_loss(row)

    return max((one for one in still_open if not one.line.row.unreliable), key=rank, default=None)


def _largest_loss(row: Row) -> float:
    ends = (*(row.interval or ()), *(row.worst or ()))
    return max(-min(ends) if row.metric.better == "higher" else max(ends), 0)


def _scope(parts: Sequence[CriterionComparison]) -> str:
    runs = [{(line.row.judge, line.row.condition) for line in part.lines if not line.row.probe} for part in parts]
    others = []
    if any(part.context.pairs for part in parts):
        others.append("pool")
    if any(len(found) > len({judge for judge, _ in found}) for found in runs):
        others.append("format")
    if not others:
        return ""
    return f"Only the primary {listed(others)} {'were' if others[1:] else 'was'} searched; the tables have the others."


def _no_gain(parts: Sequence[CriterionComparison]) -> Answer:
    not_shown = "Nothing is shown to have got better"
    if pointing := _unsettled(parts, 1):
        return _pointing(pointing, parts, not_shown, "gain")
    return Answer(_fact(f"{not_shown}.", outcome=Outcome.CANNOT_TELL), parts[0].anchor)


def tally_sentences(part: CriterionComparison) -> Iterator[str]:
    """Yield a sentence for each judge on how many of its verdicts changed."""
    for judge, (items, changed, lost) in part.tallies.items():
        if changed:
            kinds = _broken_and_fixed([part.items["change"][part.items["judge"] == judge].tolist()], lost)
            yield f"{judge} changed its verdict on {changed:,} of {count(items, 'item')}. {kinds}"
        else:
            yield f"{judge} gave the same verdict on all {count(items, 'item')}."


def _broken_and_fixed(kinds: Sequence[list[str]], lost: int) -> str:
    broken, fixed = (sum(some.count(kind) for some in kinds) for kind in (BROKEN, FIXED))
    sentence = f"That broke {broken:,} and fixed {fixed:,}."
    return joined(sentence, f"B has no verdict on {lost:,} that A judged." if lost else "")


def _grades(parts: Sequence[CriterionComparison]) -> Iterator[Answer]:
    """Yield one answer that lists every grade that changed, those that fell first."""
    changes = sorted(((part, one) for part in parts for one in part.grades), key=lambda entry: not entry[1].fell)
    sentences = []
    for part, (judge, *grades) in changes:
        before, after = ("no grade" if grade is None else f"“{grade!s}”" for grade in grades)
        sentences.append(f"{_criterion(part)}{judge}'s grade went from {before} to {after}.")
    if sentences:
        caution = "Grades are from each run's own report, and one near a bar can change by chance."
        yield Answer(_fact(sentences[0], joined(*sentences[1:], caution)), changes[0][0].anchor)


def _verdicts_changed(parts: Sequence[CriterionComparison]) -> Iterator[Answer]:
    tallies = [tally for part in parts for tally in part.tallies.values()]
    items, changed, lost = map(sum, zip(*tallies, strict=True))
    if changed:
        headline = f"{changed:,} of {count(items, 'verdict')} changed."
        detail = _broken_and_fixed([part.items["change"].tolist() for part in parts], lost)
        yield Answer(_fact(headline, detail), parts[0].anchor)


def _moved_untested(parts: Sequence[CriterionComparison]) -> list[Change]:
    """Return the untested main figures whose intervals exclude zero, losses first.

    These are the figures of other pools and formats, and the lean. Unusable replies are reported with the items that
    have no verdict, and baselines only in the tables.
    """
    moved = [
        Change(part, line)
        for part in parts
        for line in part.main_lines()
        if not line.test and line.row.sign and line.judge in part.tallies and not _told_already(part, line)
    ]
    return sorted(largest_first(moved), key=lambda one: one.line.direction >= 0)


def _told_already(part: CriterionComparison, line: ComparedFigure) -> bool:
    return line.row.metric is UNUSABLE_SHARE and any(
        other.row.metric is NO_VERDICT_SHARE and other.judge == line.judge and other.row.sign == line.row.sign
        for other in part.lines
    )


def _untested(change: Change) -> Answer:
    detail = joined(_figure(change.line), "This goes by its interval alone.")
    return Answer(_fact(f"{_criterion(change.part)}{_what_changed(change)}.", detail), change.part.anchor)


def _next_step(
    parts: Sequence[CriterionComparison],
    worse: Sequence[Change],
    better: Sequence[Change],
    incomplete: bool,
    new_setup: bool,
    gate_failed: bool,
) -> str:
    if worse:
        part, line = worse[0]
        who = line.judge
        where = f" on {part.criterion}" if part.criterion else ""
        if line.row.metric is NO_VERDICT_SHARE:
            return f"Keep A for now. Find out why {who} lost verdicts{where} in B, and compare again."
        if line.row.probe:
            return f"Keep A for now. Find out why the {line.row.probe.name} probe works on {who}{where} in B."
        opening = "Keep A for now."
        if any(gain.part is part and gain.line.judge == line.judge for gain in better):
            opening = "B trades one kind of error for another, so do not switch yet."
        if line.row.metric not in (AGREEMENT, CORRELATION, RECALL):
            return f"{opening} Find out why {who} depends more on the order{where} in B."
        return f"{opening} Read the items that {who} broke{where}: compare.html lists them first."
    if incomplete or not _tested(parts):
        return "Before you switch, resolve what was not compared, and compare again."
    if gate_failed:
        return "Keep A for now, since a gate failed."
    if fallen := [one.judge for part in parts for one in part.grades if one.fell]:
        return f"Before you switch, read in B's report why the grade of {fallen[0]} fell."
    if not _anything_changed(parts):
        if new_setup:
            return "Nothing for what was compared. For anything that is new in B, read B's own report."
        return "Nothing: no verdict that was compared has changed."
    if any(one.line.direction < 0 for one in _moved_untested(parts)):
        return "Before you switch to B, decide whether the loss under “What else changed?” matters to you."
    if not (still_open := _open(parts)):
        return "Switch to B." if better else "Nothing: B can replace A."
    pointing = _unsettled(parts, -1)
    if pointing and _is_suggestive(pointing.line):
        return "Read the broken items, and label more items before you switch: B may be worse."
    if _too_few_failures(still_open):
        return "Label more failures before you switch: these are too few to rule out a loss."
    if (widest := _widest(still_open)) is None:
        return "Label more items before you switch: these are too few to rule out a loss."
    unit = NUMBER if widest.line.row.metric is CORRELATION else POINTS
    where = f" on {widest.part.criterion}" if widest.part.criterion else ""
    loss = unit.amount(_largest_loss(widest.line.row))
    risk = f"{widest.line.judge}'s {_named(widest)}{where} could be up to {loss} worse"
    return f"Switch to B only if you can accept that {risk}. Otherwise, label more items."
