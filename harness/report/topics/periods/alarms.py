"""What each alarm says of the latest period, and what to do about it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from harness import limits
from harness.analyses.claim_rules import JUDGE_ALARM, OWN_SHIFT, QUALITY_ALARM, ClaimRule, Outcome
from harness.analyses.keys import Metric, Slice
from harness.analyses.periods.alarms import ALARMS, JUDGE_CHANGE, PERIODS, QUALITY_CHANGE, RECENT_PERIODS
from harness.analyses.periods.findings import Finding, State, change, findings, in_ratings, movement
from harness.analyses.rows import Row
from harness.report.claims import Claim
from harness.report.context import Numbered, ReportContext
from harness.report.subsection import Subsection
from harness.report.topics.periods.chart import GUIDE, timeline
from harness.report.topics.periods.span import period_in_words
from harness.report.topics.trust.choice import recommendation
from harness.report.units import NUMBER, PERCENT, SIGNED_NUMBER, Unit
from harness.report.wording import count, joined, sentence
from harness.stats.periods import LARGE_FALL

KINDS = (JUDGE_ALARM, QUALITY_ALARM, OWN_SHIFT)
_LABELS_A_PERIOD = 30
_LABEL_THE_NEXT = "Label a random sample of the next period, and run again."
_DRAW = "`harness label --group newest --items {} --out FILE`"
_MAYBE = (State.MAYBE_WORSE, State.MAYBE_BETTER)
_POINTS = Unit(100, 0, signed=True)


def subsections(context: ReportContext) -> Iterator[Subsection]:
    """Yield each judge's chart and claims, starting with the judge that the first screen speaks of."""
    if not (found := findings(context.index.table(ALARMS))):
        return
    advised = recommendation(context) if context.has_ratings else None
    judges = list(dict.fromkeys((one.judge, one.condition) for one in found))
    judges.sort(key=lambda one: not advised or one != advised.chosen)
    for number, (judge, condition) in enumerate(judges, 1):
        own, *others = (
            _Alarms(context, findings(context.index.table(ALARMS, judge=judge, condition=condition, pool=pool)))
            for pool in dict.fromkeys((context.pool, *context.pools))
        )
        claims = [*own.claims(), *(claim for other in others for claim in other.claims() if claim.leads)]
        yield Subsection(
            Numbered("periods", number) if number > 1 else "periods",
            f"Has quality changed, or has {own.who}?",
            timeline(context, own.periods, own.found),
            GUIDE,
            claims=sorted(claims, key=lambda claim: not claim.leads),
        )


def on_first_screen(claims: list[Claim], judge: str | None) -> list[Claim]:
    """Pick this judge's claims (or the first one's), every other judge that changed, and one change of quality.
    If none of those calls for action, pick a move in another judge's own figure.

    Those that call for action come first. While a move in a judge's own figure is unexplained, no claim says that
    nothing was found.
    """
    if not claims:
        return []
    first = next((claim for claim in claims if claim.judge == judge), claims[0])
    own = [one for one in claims if (one.judge, one.rows[0].condition) == (first.judge, first.rows[0].condition)]
    others = [claim for claim in claims if claim.leads and claim not in own]
    shown = own + [claim for claim in others if claim.kind is JUDGE_ALARM]
    if not any(claim.leads for claim in shown):
        shown += [claim for claim in others if claim.kind is OWN_SHIFT][:1]
    of_quality = sorted((one for one in (*own, *others) if one.leads and one.kind is QUALITY_ALARM), key=_unsettled)
    if of_quality and of_quality[0] not in own:
        shown = [*(claim for claim in shown if claim.found or claim.kind is not QUALITY_ALARM), of_quality[0]]
    if any(claim.kind is OWN_SHIFT for claim in own):
        shown = [claim for claim in shown if claim.found or claim.leads or not claim.rows[0].defined]
        # The claim on the judge's own figure already says what the labels show of quality.
        shown = [claim for claim in shown if claim.found or not (claim.leads and claim.kind is QUALITY_ALARM)]
    if any(claim.kind is QUALITY_ALARM and claim.found for claim in shown):
        shown = [claim for claim in shown if claim.found or claim.kind is not QUALITY_ALARM]
    return sorted(shown, key=lambda claim: (not claim.leads, _unsettled(claim), claim.kind is OWN_SHIFT))


def _unsettled(claim: Claim) -> bool:
    return not claim.found


@dataclass(frozen=True)
class _Alarms:
    """One judge's findings against one pool."""

    context: ReportContext
    found: list[Finding]

    @property
    def who(self) -> str:
        judge, condition = self.found[0].judge, self.found[0].condition
        is_headline = condition == self.context.results.primary.get(judge, condition)
        return judge if is_headline else f"{judge} with “{condition}”"

    @property
    def periods(self) -> pd.DataFrame:
        return self.context.index.table(PERIODS, **self.found[0].key)

    @property
    def latest(self) -> str:
        return self._name(self.periods["slice"].iloc[-1])

    def claims(self) -> Iterator[Claim]:
        quality, judge = self._claim(QUALITY_ALARM, QUALITY_CHANGE), self._claim(JUDGE_ALARM, JUDGE_CHANGE)
        yield from (self._unexplained(one) for one in self.found if one.state is State.UNEXPLAINED)
        rows = (*quality.rows, *judge.rows)
        if quality.detail == judge.detail and not any(row.defined for row in rows):
            headline = f"The alarms cannot say whether quality or {self.who} has changed{self._by_pool}."
            yield replace(judge, rows=rows, headline=headline)
        else:
            yield from (quality, judge)

    @property
    def _by_pool(self) -> str:
        return f", by the {self.found[0].pool} pool" if self.context.pairs else ""

    def _row(self, metric: Metric) -> Row:
        return self.context.index.row(metric, **self.found[0].key)

    def _claim(self, kind: ClaimRule, metric: Metric) -> Claim:
        row = self._row(metric)
        lead, *rest = (one for one in self.found if one.alarm == metric.name and one.state is not State.UNEXPLAINED)
        subject = "quality" if metric is QUALITY_CHANGE else self.who
        history = joined(*map(self._also, rest))
        claim = Claim(kind, Outcome.CANNOT_TELL, (row,), "", judge=lead.judge)
        lacks = "" if row.defined else sentence(row.note)
        if lead.state is State.QUIET or (lacks and lead.state in (State.BETTER, *_MAYBE)):
            if lacks:
                headline = f"The alarm cannot say whether {subject} has changed{self._by_pool}."
                return replace(claim, headline=headline, detail=joined(lacks, history), advice=self._to_label())
            headline = f"No change in {subject} is found {self._as_of}{self._by_pool}."
            if lead.low > 0 or lead.high < 0:
                lately = f"over the last {count(lead.periods, 'period')} {change(lead, self.context.scale)}"
                headline = f"No alarm rings for {subject} {self._as_of}{self._by_pool}, though {lately}."
                history = joined("Among so many looks, chance alone gives such a move now and then.", history)
            if self._other_is_unsettled(lead):
                headline = f"The labels cannot yet say whether {subject} has changed too{self._by_pool}."
            return replace(claim, headline=headline, detail=joined(self._could_have_missed(lead), history))
        if lead.state in _MAYBE:
            return self._short_of_an_alarm(claim, lead, history)
        verb = {State.WORSE: "has got worse", State.BETTER: "has improved", State.CHANGED: "has changed"}[lead.state]
        who = "Quality" if metric is QUALITY_CHANGE else self.who
        headline = f"{who} {verb} since {self._name(lead.slice)}{self._by_pool}: {change(lead, self.context.scale)}."
        detail = joined(self._basis(lead), history, "" if lead.state is State.CHANGED else lacks)
        if lead.state is State.BETTER:
            return replace(claim, outcome=Outcome.FOUND, headline=headline, detail=detail, sign=1)
        return replace(
            claim,
            outcome=Outcome.FOUND,
            headline=headline,
            detail=detail,
            advice=self._advice(lead),
            sign=-1 if lead.state is State.WORSE else 0,
            leads=True,
        )

    @property
    def _as_of(self) -> str:
        """The latest period and, if `baseline_from` is set, the first that the alarms use."""
        used = self.periods["slice"][~self.periods["before_baseline"]]
        if len(used) == len(self.periods):
            return f"as of {self.latest}"
        return f"from the baseline, {self._name(used.iloc[0])}, to {self.latest}"

    def _other_is_unsettled(self, quiet: Finding) -> bool:
        """Whether the other alarm has found a recent change that should have moved the judge's own figure, and has not.

        A change in quality and one in the judge can cancel out in that figure.
        """
        moves = (one for one in self.found if one.state in (State.WORSE, State.CHANGED, State.MAYBE_WORSE))
        return any(one.alarm != quiet.alarm and one.hidden and one.periods <= RECENT_PERIODS for one in moves)

    def _short_of_an_alarm(self, claim: Claim, found: Finding, history: str) -> Claim:
        period, is_quality = self._name(found.slice), found.alarm == QUALITY_CHANGE.name
        verb = "improved" if found.state is State.MAYBE_BETTER else "got worse"
        if is_quality and not found.has_direction:
            verb = "changed"
        what = change(found, self.context.scale)
        headline = f"{'Quality' if is_quality else self.who} may have {verb} since {period}{self._by_pool}: {what}."
        detail = joined(self._size(found), "The labels seldom move that much by chance, but it is short of an alarm.")
        if found.state is State.MAYBE_BETTER:
            return replace(claim, headline=headline, detail=joined(detail, history))
        # Both alarms may ask, and one sheet serves them both.
        asking = (one for one in self.found if one.state is State.MAYBE_WORSE)
        most = max(asking, key=lambda one: one.more_labels)
        advice = _LABEL_THE_NEXT
        if most.more_labels:
            labels = f"{most.more_labels:,} more random labels from {self._name(most.slice)} on"
            advice = self._get_labels(labels, most.more_labels)
        return replace(claim, headline=headline, detail=joined(detail, history), advice=advice, leads=True)

    def _size(self, found: Finding) -> str:
        rated = in_ratings(found, self.context.scale)
        unit = SIGNED_NUMBER if rated else _POINTS
        size = f"{unit(found.after - found.before)}{'' if rated else ' percentage points'}"
        periods = f"over {count(found.periods, 'period')}, against {found.baseline_periods:,} before"
        return f"That is {size} (95% interval {unit(found.low)} to {unit(found.high)}) {periods}."

    def _basis(self, found: Finding) -> str:
        """The size of a change, and what it rests on."""
        source = ""
        if found.alarm == QUALITY_CHANGE.name:
            source = f"The figures are corrected with labels, so a change in {self.who} does not explain it."
            if in_ratings(found, self.context.scale) and self.context.failure is None:
                source += " Higher ratings are taken to be better; if they are not, set `primary.failure`."
        return joined(self._size(found), source)

    def _also(self, found: Finding) -> str:
        """A sentence on a finding other than the one that the alarm reports first."""
        what = change(found, self.context.scale)
        if found.state is State.RECOVERED:
            when = f"for {count(found.periods, 'period')} from {self._name(found.slice)}"
            return f"An earlier alarm has stopped: {when}, {what}."
        if found.state is State.ACCEPTED:
            return f"The baseline was moved past a change that lasts: since {self._name(found.slice)}, {what}."
        return f"Also, since {self._name(found.slice)}, {what}."

    def _could_have_missed(self, found: Finding) -> str:
        def amount(size: float) -> str:
            if math.isinf(size):
                return "any size"
            return f"up to {size:.2f}" if in_ratings(found, self.context.scale) else f"up to {100 * size:.0f} points"

        sizes = f"{amount(found.detectable_latest)} in that period alone"
        if found.periods > 1:
            sizes += f", or of {amount(found.detectable_recently)} over the last {found.periods}"
        missed = f"could have missed a change in {found.figure} of {sizes}."
        if found.alarm == QUALITY_CHANGE.name:
            return f"The alarm {missed}"
        more = ""
        if found.labels_a_period:
            fall = f"a fall of {100 * LARGE_FALL:.0f} points within {RECENT_PERIODS} periods"
            more = f"About {found.labels_a_period:,} labels a period would catch {fall}."
        if any(one.state is not State.QUIET for one in self.found):
            return joined(f"The alarm {missed}", more)
        return joined(self._own_range(), f"The labels alone {missed}", more)

    def _own_range(self) -> str:
        """How far the judge's own figure has varied since the baseline. A change in the judge can hide within that."""
        own = self.periods["judge_alone"][~self.periods["before_baseline"]].dropna()
        unit = NUMBER if self.context.scale.kind == "ordinal" else PERCENT
        if len(own) < 2 or unit(own.min()) == unit(own.max()):
            return ""
        return f"Its own figure has ranged from {unit(own.min())} to {unit(own.max())} between periods."

    def _advice(self, found: Finding) -> str:
        period = self._name(found.slice)
        value = str(found.slice[0][1])
        setting = value if value in period else "that period"
        accept = f"To accept the change, set `baseline_from` to {setting}. Judges are then graded from there too."
        if found.state is State.CHANGED:
            # Where pairs name their models, a label says only which side won.
            if self.context.failure or (self.context.scale.paired and self.context.corpus.models[0]):
                return f"Decide whether the change around {period} is for the worse. {accept}"
            return f"Set `primary.failure`, so that the alarm can tell whether quality got worse. {accept}"
        if found.alarm == QUALITY_CHANGE.name:
            return f"Find what changed in the product or its traffic around {period}. {accept}"
        return (
            f"Stop relying on the verdicts of {self.who}, and find what changed around {period}: its model or prompt, "
            "the kind of items, or how people label them. To grade it as it is now, set `baseline_from` to "
            f"{setting}."
        )

    def _to_label(self) -> str:
        """The step for a latest period that lacks verdicts or labels, or ""."""
        latest = self.periods.iloc[-1]
        if math.isnan(latest["judge_alone"]):
            return f"Add the verdicts of {self.who} on the items of {self.latest}."
        if latest["labels"] >= _LABELS_A_PERIOD / 2:
            return ""
        if not (size := min(_LABELS_A_PERIOD, int(latest["unrated"]))):
            return _LABEL_THE_NEXT
        items = count(size, "random item")
        return f"Have people label {items} of {self.latest}: {_DRAW.format(size)} writes the sheet."

    def _get_labels(self, labels: str, number: int) -> str:
        """The step that asks for these labels. Its command draws no more than a sheet and the period hold."""
        unrated = int(self.periods["unrated"].iloc[-1])
        if not (size := min(number, unrated, limits.SHEET_ITEMS)):
            return f"Get about {labels}. The latest period has no unrated items, so draw from another or the next."
        step = f"Get about {labels}. {_DRAW.format(size)} draws from the latest period"
        if size == unrated < number:
            return f"{step}, which has no more unrated items. Draw the rest from another period or the next."
        return f"{step}."

    def _unexplained(self, found: Finding) -> Claim:
        period = self._name(found.slice)
        moved = f"the verdicts of {self.who}, {found.figure} has moved {movement(found, self.context.scale)}"
        if found.labels_agree:
            headline = f"Quality has probably changed since {period}{self._by_pool}: by {moved}."
            detail = "The labels point the same way, though not yet clearly enough to ring the alarm."
            advice = f"Look for what changed in the product or its traffic around {period}, and label the next period."
        else:
            labels = f"{found.more_labels:,} more random labels from {period} on"
            if found.more_baseline_labels:
                labels += f" and {found.more_baseline_labels:,} from before"
            whose = f"the {found.pool} pool's" if self.context.pairs else "the"
            open_question = "cannot yet say whether quality or the judge changed"
            headline = f"By {moved} since {period}, and {whose} labels {open_question}."
            detail = f"Periods seldom vary that much by chance. About {labels} would probably tell."
            advice = self._get_labels(labels, found.more_labels)
        rows = (self._row(QUALITY_CHANGE),)
        return Claim(OWN_SHIFT, Outcome.FOUND, rows, headline, detail, found.judge, advice=advice, leads=True)

    def _name(self, period: Slice) -> str:
        return period_in_words(self.periods, period)
