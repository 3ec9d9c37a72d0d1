"""Which pool does each judge follow?"""

from collections.abc import Iterator

from harness.analyses.agreement.correlation import CORRELATION
from harness.analyses.agreement.lean import LEAN, LEAN_EXCESS, SPLIT_FIRST, SPLIT_NEITHER, SPLIT_SECOND
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.keys import Metric, Name, Pair
from harness.analyses.rows import Row
from harness.report.charts.canvas import Series, series_for
from harness.report.charts.forest import Forest, Line, Mark
from harness.report.charts.stacks import Stack, Stacks
from harness.report.charts.style import FAINT, INK, MUTED
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import MOST_PAIRS, Exhibit, Finding, difference_axis, marks, too_few
from harness.report.gauge import difference_gauge
from harness.report.topics.agreement.levels import ONE_PERSON, judge_lines
from harness.report.units import FINE_PERCENT, NUMBER, POINTS, SIGNED_NUMBER, SIGNED_POINTS, Unit
from harness.report.wording import RULES, count, joined, judge_label, judge_subject, listed, sentence

_NEGLIGIBLE = 0.0005
"""Below this a lean is written 0.0, and has no direction worth naming."""
_DEPENDS = "depends on the rule for combining ratings"
_MAY_BE_CHANCE = "It may be chance: with this many comparisons, one could look like this by luck (Holm's test)."


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    judged = [judge for judge in evidence.judges if evidence.verdicts(**evidence.headline(judge)).scored.any()]
    yield Exhibit("judges", "", claims=[_silent(evidence, judge) for judge in evidence.judges if judge not in judged])
    varied = [judge for judge in judged if not evidence.only_label(**evidence.headline(judge))]
    kind = _Lean if evidence.measure.lean is LEAN else _OrdinalLean
    for pair in evidence.pairs if evidence.judges else ():
        yield _lean(evidence, pair).answered(kind(evidence, judge, pair).finding() for judge in varied)


def splits(evidence: Evidence) -> Iterator[Exhibit]:
    return (_split(evidence, pair) for pair in evidence.pairs[:MOST_PAIRS])


def _silent(evidence: Evidence, judge: str) -> Claim:
    outcome = "stopped before it had a" if evidence.records[judge].stopped else "gave no usable"
    claim = f"{judge_subject(evidence, judge)} {outcome} verdict on any item."
    return Finding(claim, "Nothing can be said about whom it follows.", 100, judge)


def _toward(row: Row, pair: Pair, unit: Unit = POINTS) -> str:
    if abs(row.estimate) < _NEGLIGIBLE:
        return unit.figure(row)
    return unit.figure(row.toward(1 if row.estimate > 0 else -1), f"toward {pair.favoured(row.estimate).first}")


class _Lean:
    unit, signed = POINTS, SIGNED_POINTS

    def __init__(self, evidence: Evidence, judge: str, pair: Pair) -> None:
        self.evidence, self.judge, self.pair = evidence, judge, pair
        self.who, self.key = judge_subject(evidence, judge), evidence.headline(judge)
        _, self.metric, self.human_metric, self.rule = evidence.measure

    def finding(self) -> Claim:
        lean = self._row(self.metric)
        if lean is None:
            reason = self.evidence.why_not(self.metric, **self.key, pool=self.pair, rule=self.rule)
            claim = f"{self.who} cannot be placed between the {listed(self.pair)} pools."
            return Finding(claim, sentence(reason), 50, self.judge)
        if lean.shaky:
            figure = f"Its lean is {_toward(lean, self.pair, self.unit)}"
            return too_few(f"which pool {self.judge} follows", figure, 75, self.judge)
        claim, detail = self._clear(lean) if lean.sign else self._unclear(lean)
        weight = 80 + (10 + min(abs(lean.estimate) * 10, 5) if lean.sign else 0)
        gauge = difference_gauge(lean, self.unit, self.pair)
        return Finding(claim, detail, weight, self.judge, tuple(self._more(lean, detail)), gauge)

    def _row(self, metric: Metric, **key: Name) -> Row | None:
        return self.evidence.one(metric, **{**self.key, "pool": self.pair, "rule": self.rule, **key})

    def _clear(self, lean: Row) -> tuple[str, str]:
        near, far = self.pair.favoured(lean.sign)
        size = lean.toward(lean.sign)
        if levels := self._levels(AGREEMENT, lean, FINE_PERCENT, Pair(near, far)):
            figure = f"It agrees with that pool {levels[0]} of the time and with the {far} pool {levels[1]}: "
            figure += f"a lean of {POINTS.figure(size)}."
        else:
            figure = f"It agrees with that pool {POINTS.figure(size, f'more often than with the {far} pool')}."
        verb = "may lean" if lean.fails_adjustment else "leans"
        claim, frequencies = f"{self.who} {verb} to the {near} pool{self._rather_than(far)}.", ""
        if (excess := self._row(LEAN_EXCESS)) and excess.toward(lean.sign).estimate < size.estimate / 2:
            left = f"allowing for that, {SIGNED_POINTS.figure(excess.toward(lean.sign), 'remain')}"
            frequencies = f"How often it uses each label explains most of this; {left}."
            if excess.sign != lean.sign:
                claim = f"{self.who} agrees more with the {near} pool, but its habits could explain that."
                frequencies = f"It often gives the labels that this pool often gives; {left}."
        return claim, joined(figure, frequencies, _MAY_BE_CHANCE * lean.fails_adjustment, self._other_rules(lean))

    def _rather_than(self, pool: str) -> str:
        return f" rather than the {pool} pool" * (len(self.evidence.pairs) > 1)

    def _unclear(self, lean: Row) -> tuple[str, str]:
        pools = "either pool" if len(self.evidence.pairs) == 1 else f"the {' or the '.join(self.pair)} pool"
        reach = self.unit.amount(max(map(abs, lean.interval or ())))
        both = self._both(lean)
        gap = "The gap" if both else f"The gap, {' minus '.join(reversed(self.pair))},"
        figure = f"{gap} is {self.signed.figure(lean)}, so a lean of up to {reach} could have been missed."
        return f"{self.who} shows no clear lean to {pools}.", joined(both, figure, self._other_rules(lean))

    def _both(self, lean: Row) -> str:
        if levels := self._levels(AGREEMENT, lean, FINE_PERCENT, self.pair):
            first, second = self.pair
            return f"It agrees with the {first} pool {levels[0]} of the time and with the {second} pool {levels[1]}."
        return ""

    def _levels(self, metric: Metric, lean: Row, unit: Unit, order: Pair) -> list[str]:
        """Each pool's own figure may rest on more items than the lean does. Then the two would not add up to it."""
        first, second = (self._row(metric, pool=pool) for pool in self.pair)
        if not (first and second) or abs(second.estimate - first.estimate - lean.estimate) > _NEGLIGIBLE:
            return []
        return [unit((first if pool == self.pair.first else second).estimate) for pool in order]

    def _other_rules(self, lean: Row) -> str:
        rows = self.evidence.all(LEAN, **self.key, pool=self.pair) if self.rule else []
        rows = sorted(rows, key=lambda row: (not row.found, row.rule not in self.evidence.rules))
        if not lean.sign and rows and rows[0].found:
            return f"That {_DEPENDS}: {RULES[rows[0].rule].manner}, it leans {_toward(rows[0], self.pair)}."
        sides = {row.estimate > 0 for row in rows if abs(row.estimate) >= _NEGLIGIBLE}
        if len(sides) < 2:
            return ""
        if not lean.sign:
            return f"Its direction {_DEPENDS}."
        other = next(row for row in rows if row.estimate * lean.sign <= -_NEGLIGIBLE)
        return f"Its direction {_DEPENDS}: {RULES[other.rule].manner}, it is {_toward(other, self.pair)}."

    def _more(self, lean: Row, said: str) -> Iterator[str]:
        for rule in self.evidence.rules[1:]:
            if (other := self._row(LEAN, rule=rule)) and RULES[rule].manner not in said:
                yield f"{sentence(RULES[rule].manner)[:-1]}, the lean is {_toward(other, self.pair)}."
        steady = self._row(LEAN, variant="order_consistent")
        if steady and steady.n < lean.n and not steady.shaky:
            yield f"On the items where both orders agree, it is {_toward(steady, self.pair)}."
        yield self._beside_people()

    def _beside_people(self) -> str:
        rows = self.evidence.all(self.human_metric, pool=self.pair, rule=self.rule)
        leans = [
            f"one {row.subject} rater leans {self.unit.amount(abs(row.estimate))} "
            f"toward {self.pair.favoured(row.estimate).first}"
            for row in rows
            if row.sign and row.subject in self.pair
        ]
        first = self.judge == self.evidence.judges[0]
        return f"For scale, scored like a judge, {listed(leans)}." if leans and first else ""


class _OrdinalLean(_Lean):
    """Exact agreement mostly measures who uses which end of the scale, so these rest on correlations."""

    unit, signed = NUMBER, SIGNED_NUMBER

    def _clear(self, lean: Row) -> tuple[str, str]:
        near, far = self.pair.favoured(lean.sign)
        size = NUMBER.figure(lean.toward(lean.sign))
        figure = f"Its ratings correlate more with that pool's than with the {far} pool's, by {size}."
        if levels := self._levels(CORRELATION, lean, NUMBER, Pair(near, far)):
            figure = f"Its ratings correlate {levels[0]} with that pool's and {levels[1]} with the {far} pool's, "
            figure += f"where 1 is perfect and 0 is no relation: a difference of {size}."
        verb = "may follow" if lean.fails_adjustment else "follows"
        claim = f"{self.who} {verb} the {near} pool{self._rather_than(far)}."
        return claim, joined(figure, _MAY_BE_CHANCE * lean.fails_adjustment)

    def _both(self, lean: Row) -> str:
        first, second = self.pair
        if levels := self._levels(CORRELATION, lean, NUMBER, self.pair):
            return (
                f"Its ratings correlate {levels[0]} with the {first} pool's and {levels[1]} with the {second} pool's."
            )
        return ""

    def _more(self, lean: Row, said: str) -> Iterator[str]:
        exact, excess = (self._row(metric, rule=self.evidence.rule) for metric in (LEAN, LEAN_EXCESS))
        if exact and excess and exact.sign and exact.sign != lean.sign:
            yield (
                f"Counting exact matches would put it {_toward(exact, self.pair)}, but that also measures who uses "
                f"which end of the scale. Allowing for that, the figure is {_toward(excess, self.pair)}."
            )
        yield self._beside_people()


def _lean(evidence: Evidence, pair: Pair) -> Exhibit:
    _, metric, human_metric, rule = evidence.measure
    ordinal = not rule
    series = {"": Series("")} if ordinal else _rule_series(evidence)

    def under_each_rule(metric: Metric, **key: Name) -> list[Mark]:
        return marks(*((look, evidence.one(metric, pool=pair, rule=rule, **key)) for rule, look in series.items()))

    lines = judge_lines(evidence, lambda judge, condition: under_each_rule(metric, judge=judge, condition=condition))
    if any(line.marks for line in lines):
        lines += [Line(f"{pool} rater", under_each_rule(human_metric, subject=pool), ONE_PERSON) for pool in pair]
    axis = (
        difference_axis("Difference in correlation", SIGNED_NUMBER, pair)
        if ordinal
        else difference_axis("Lean, in percentage points", SIGNED_POINTS, pair)
    )
    measure = evidence.scale.measure
    return Exhibit(
        evidence.exhibit("lean", pair),
        "Which pool does each judge follow?"
        if len(evidence.pairs) == 1
        else f"Is each judge closer to {' or to '.join(pair)}?",
        Forest(lines, axis) if pair in evidence.pairs[:MOST_PAIRS] else None,
        f"A judge's lean is its {measure} with the {pair.second} pool minus its {measure} with the {pair.first} pool. "
        "The dot is the estimate and the line its 95% interval: one that crosses zero shows no clear lean.",
    )


def _rule_series(evidence: Evidence) -> dict[str, Series]:
    headline, *others = evidence.rules
    return {headline: Series(f"{RULES[headline].name} (headline)", INK)} | {
        rule: Series(RULES[rule].name, MUTED, marker, hollow=True) for rule, marker in zip(others, "Ds", strict=False)
    }


def _split(evidence: Evidence, pair: Pair) -> Exhibit:
    series, rule, stacks = series_for(evidence.pools), evidence.majority, []
    for judge in evidence.judges if evidence.scale.measure == "agreement" else ():
        key = {**evidence.headline(judge), "pool": pair, "rule": rule}
        rows = [row for side in (SPLIT_FIRST, SPLIT_NEITHER, SPLIT_SECOND) if (row := evidence.one(side, **key))]
        if rows:
            label = f"{judge_label(evidence, judge)}, on {count(rows[0].n, 'item')}"
            stacks.append(Stack(label, [row.estimate for row in rows]))
    first, second = (series[pool]._replace(name=f"sides with {pool}") for pool in pair)
    return Exhibit(
        evidence.exhibit("split", pair),
        f"When {' and '.join(pair)} disagree, whose side does each judge take?",
        Stacks(stacks, (first, Series("neither", FAINT), second)),
        f"Only the items on which the two pools' labels differ, {RULES[rule].manner}. The bars show no intervals, so "
        "a small difference may be chance.",
    )
