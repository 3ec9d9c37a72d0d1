"""Does the leaderboard depend on who was asked?"""

from collections.abc import Iterator

from harness.analyses.keys import Pair, TableKind
from harness.analyses.leaderboards import rankings
from harness.analyses.rows import Row
from harness.report.charts.canvas import Axis, Series, series_for
from harness.report.charts.curves import Curve, Curves
from harness.report.charts.forest import Forest, Line
from harness.report.charts.slopes import Board, Place, Slopes
from harness.report.charts.style import GREEN, MUTED, OTHERS
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import MOST_PAIRS, Exhibit, Finding, marks, share_axis, too_few
from harness.report.gauge import correlation_gauge
from harness.report.topics.pools import pool_effect
from harness.report.units import NUMBER, PERCENT, Unit
from harness.report.wording import RULES, joined, judge_label, listed

_UNLIKE = 0.5
"""Below this τ, two boards order more than a quarter of the pairs of models differently."""
_MOST_JUDGES = 2


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    unit, measure = (PERCENT, "win rate") if evidence.scale.paired else (NUMBER, "mean rating")
    for pair in evidence.pairs:
        yield Exhibit(
            evidence.exhibit("leaderboards", pair),
            f"Do {' and '.join(pair)} rank the models alike?",
            Slopes(_board(evidence, pair.first), _board(evidence, pair.second), unit)
            if pair in evidence.pairs[:MOST_PAIRS]
            else None,
            f"Models by {measure}, {RULES[evidence.board_rule].manner}. A line joins each model's two places; "
            "level lines mean that the pools agree.",
            claims=[
                _boards(evidence, pair, tau)
                for tau in evidence.all(rankings.BOARD_TAU, pool=pair, rule=evidence.board_rule)
            ],
        )
    yield Exhibit(
        "scores",
        "How sure is each model's score?",
        _scores(evidence, unit, measure),
        "Each line is a 95% interval. The tables give an interval for each model's rank too."
        + " A tie counts as half a win." * evidence.scale.paired,
    )
    yield _judges(evidence)
    yield from _displacement(evidence, evidence.pairs[0]) if evidence.pairs else ()


def _boards(evidence: Evidence, pair: Pair, tau: Row) -> Claim:
    key = {"pool": pair, "rule": tau.rule}
    likeness = f"Where 1 is the same order and 0 is unrelated, the two rankings score {NUMBER.figure(tau)}"
    if tau.shaky:
        return too_few("whether the pools rank the models alike", likeness, 30)
    displaced, swaps, floor = (
        evidence.one(name, **key)
        for name in (rankings.MODELS_DISPLACED, rankings.DISPLACEMENT, rankings.BOARD_TAU_FLOOR)
    )
    gauge = correlation_gauge(tau, ("reversed", "the same"))
    more = (
        f"With the ratings shuffled between the pools, that score (Kendall's τ) would be {NUMBER(floor.estimate)}."
        if floor
        else "",
        _other_rules(evidence, tau),
    )
    if not (displaced and displaced.estimate):
        steady = (
            f"With other items like these, some pair would swap {PERCENT(swaps.estimate)} of the time." if swaps else ""
        )
        claim = f"The {listed(pair)} pools rank the {tau.n} models in the same order."
        return Finding(claim, joined(f"{likeness}.", steady), 46, more=more, gauge=gauge)
    moved = f"{displaced.estimate:.0f} of {tau.n} models change rank between the {listed(pair)} pools"
    if not pool_effect(evidence, pair).found:
        claim, weight = f"{moved}, but rater noise could explain it.", 47
    elif tau.side_of(_UNLIKE) < 0:
        claim, weight = "The pool decides the leaderboard.", 96
        likeness = f"{moved}{_fall(evidence, pair)}. {likeness}"
    else:
        claim, weight = f"{moved}.", 58
    return Finding(claim, f"{likeness}.", weight, more=more, gauge=gauge)


def _fall(evidence: Evidence, pair: Pair) -> str:
    """The pool's sole winner that the other pool places lowest."""
    ranks = {
        pool: {
            str(row.subject): row.estimate for row in evidence.all(rankings.RANK, pool=pool, rule=evidence.board_rule)
        }
        for pool in pair
    }
    falls = [
        (ranks[other][winners[0]], winners[0], pool, other)
        for pool, other in (pair, pair[::-1])
        if len(winners := [model for model, rank in ranks[pool].items() if rank == 1]) == 1
        and winners[0] in ranks[other]
    ]
    rank, model, pool, other = max(falls, default=(1, "", "", ""))
    return f": {model} is first for {pool} and number {rank:.0f} for {other}" if rank > 2 else ""


def _other_rules(evidence: Evidence, tau: Row) -> str:
    furthest = max(evidence.all(rankings.BOARD_TAU, pool=tau.pool), key=lambda row: abs(row.estimate - tau.estimate))
    if abs(furthest.estimate - tau.estimate) < 0.2:
        return ""
    manner = RULES[furthest.rule].manner
    return f"The rule for combining ratings matters: {manner}, the score is {NUMBER.figure(furthest)}."


def _board(evidence: Evidence, pool: str) -> Board:
    scores, ranks = (
        {str(row.subject): row.estimate for row in evidence.all(name, pool=pool, rule=evidence.board_rule)}
        for name in (rankings.SCORE, rankings.RANK)
    )
    return Board(pool, {model: Place(int(rank), scores[model]) for model, rank in ranks.items()})


def _scores(evidence: Evidence, unit: Unit, measure: str) -> Forest:
    judges = evidence.real_judges[:_MOST_JUDGES]
    boards = [evidence.all(rankings.SCORE, pool=pool, rule=evidence.board_rule) for pool in evidence.pools]
    series = list(series_for(evidence.pools).values())
    if len(boards[0]) * (len(boards) + len(judges)) <= 36:
        boards += [evidence.all(rankings.SCORE, **evidence.headline(judge)) for judge in judges]
        series += series_for(judges, OTHERS).values()
    by_model = [{str(row.subject): row for row in board} for board in boards]
    models = dict.fromkeys(str(row.subject) for board in boards for row in sorted(board, key=lambda row: -row.estimate))
    lines = [
        Line(model, marks(*zip(series, (board.get(model) for board in by_model), strict=True))) for model in models
    ]
    return Forest(lines, Axis(measure.capitalize(), unit, unit.tick))


def _judges(evidence: Evidence) -> Exhibit:
    series = series_for(evidence.pools)
    lines = [
        Line(
            judge_label(evidence, judge),
            marks(
                *(
                    (series[str(row.pool)], row)
                    for row in evidence.all(rankings.JUDGE_TAU, **evidence.headline(judge), rule=evidence.board_rule)
                )
            ),
        )
        for judge in evidence.judges
    ]
    return Exhibit(
        "judge-boards",
        "Would a judge's leaderboard match the people's?",
        Forest(lines, Axis("Likeness of the two leaderboards (τ)", NUMBER, NUMBER.tick, (0, 1), 0)),
        "At 1 the judge ranks the models in the pool's order, at 0 the two orders are unrelated, and at −1 they are "
        "reversed.",
    )


def _displacement(evidence: Evidence, pair: Pair) -> Iterator[Exhibit]:
    def curve(table: TableKind, series: Series, dashes: bool = False) -> Curve:
        rows = evidence.table(table, pool=pair, rule=evidence.board_rule)
        xs, ys = (
            (rows[column].tolist() if len(rows) > 1 else [] for column in ("models", "displacement"))
            if len(rows)
            else ([], [])
        )
        return Curve(series, xs, ys, "dashes" if dashes else "line")

    measured = curve(rankings.DISPLACEMENT_BY_SIZE, Series("measured, on subsets of the real models", GREEN))
    projected = curve(
        rankings.DISPLACEMENT_PROJECTED, Series("projected: an illustration, not a measurement", MUTED, "_"), True
    )
    yield Exhibit(
        "displacement",
        "Does a longer leaderboard make a swap likelier?",
        Curves(
            [measured, projected],
            Axis("Models on the leaderboard", str, includes=(0,), whole=True),
            share_axis(f"Chance that {' and '.join(pair)} order some pair differently", 1),
        ),
        "The solid line is measured, by resampling the items. The dashed line is only an illustration: it imagines "
        "evenly spaced models, each shifted at random between the pools, and can be far from what real models do.",
    )
