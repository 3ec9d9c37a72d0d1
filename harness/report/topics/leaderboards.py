"""Does the leaderboard depend on who was asked?"""

from collections.abc import Iterator

from harness.analyses.claim_rules import JUDGE_BOARD, POOL_DECIDES, UNCOMPARED, p_from_interval
from harness.analyses.keys import Pair
from harness.analyses.leaderboards import rankings
from harness.analyses.raters.without_flagged import WITHOUT_SUSPECT
from harness.analyses.rows import Row
from harness.report.charts.canvas import Axis, series_for
from harness.report.charts.forest import Forest, Line
from harness.report.charts.slopes import Place, Ranking, Slopes
from harness.report.charts.style import OTHERS
from harness.report.claims import Claim, decide, describe, observe
from harness.report.context import ReportContext
from harness.report.gauge import correlation_gauge
from harness.report.subsection import MOST_PAIRS, Subsection, marks, pool_series
from harness.report.topics.pools import pool_effect
from harness.report.topics.trust.ranking import ranked
from harness.report.units import NUMBER, PERCENT, Unit
from harness.report.wording import RULES, joined, judge_label, listed, manner, people, ratings_of, sentence

_UNLIKE = 0.5
"""Below this τ, two boards order more than a quarter of the pairs of models differently."""
_MOST_JUDGES = 2


def subsections(context: ReportContext) -> Iterator[Subsection]:
    unit, measure = (PERCENT, "win rate") if context.scale.paired else (NUMBER, "mean rating")
    for pair in context.pairs if context.index.all(rankings.SCORE) else ():
        tau = context.index.row(rankings.BOARD_TAU, pool=pair, rule=context.board_rule)
        yield Subsection(
            context.subsection_name("leaderboards", pair),
            f"Do {' and '.join(pair)} rank the models alike?",
            Slopes(_board(context, pair.first), _board(context, pair.second), unit)
            if tau.defined and pair in context.pairs[:MOST_PAIRS]
            else None,
            f"Models by {measure}, {RULES[context.board_rule].manner}. A line joins each model's two places; "
            "level lines mean that the pools agree."
            + (
                " A board takes the items that its pool shares with any other, and τ only those that these two share."
                if len(context.pools) > 2
                else ""
            ),
            claims=[_boards(context, pair, tau)],
            on_page="always" if context.pool in pair else "if found",
        )
    yield _scores(context, unit, measure)
    yield _judges(context)


def _boards(context: ReportContext, pair: Pair, tau: Row) -> Claim:
    """Claim whether two pools rank the models differently.

    The permutation test of Kendall's τ ignores who rated, so a finding takes a pool effect too.
    """
    key = {"pool": pair, "rule": tau.rule}
    pools = f"the {listed(pair)} pools"
    displaced, swaps, null = (
        context.index.row(name, **key)
        for name in (rankings.MODELS_DISPLACED, rankings.DISPLACEMENT, rankings.BOARD_TAU_FLOOR)
    )
    without = context.index.one(rankings.BOARD_TAU, **key, variant=WITHOUT_SUSPECT)
    p = tau.p if null.defined else p_from_interval(tau, _UNLIKE, -1) if tau.interval else 1
    decision = decide(
        POOL_DECIDES,
        context,
        tau,
        against=1,
        side=-1,
        comparisons=len(context.pairs),
        p=p if pool_effect(context, pair).found else 1,
        items=context.shared_items(pair),
    )
    moved = f"{displaced.estimate:.0f} of {tau.n} models change rank between {pools}"
    unclear = f"{moved}, but rater noise could explain it."
    seen = f"{moved}{_winner_ranked_low(context, pair)}."
    if not displaced.estimate:
        unclear = f"{sentence(pools)[:-1]} rank the {tau.n} models in the same order, though other items might not."
        seen = f"Here, all {tau.n} are in the same order."
    if decision.trusted and not (decision.found or decision.absent):
        seen = ""
        reason = f"With other items like these, some pair would swap {PERCENT(swaps.estimate)} of the time."
        if p <= POOL_DECIDES.significance_level:
            unclear = f"{moved}, but who was hired could explain it."
            reason = "That is too low for chance with these raters, but the pools as such are not shown to differ."
        decision = decision._replace(reason=reason)
    decides = decision.found and tau.side_of(_UNLIKE) < 0
    return decision.claim(
        f"whether {pools} would rank the models alike",
        "The pool decides the leaderboard" + (f", between {listed(pair)}" if len(context.pairs) > 1 else "") + "."
        if decides
        else f"{sentence(pools)[:-1]} rank the models differently, beyond rater noise.",
        f"{sentence(pools)[:-1]} rank the models alike.",
        unclear=unclear,
        figure=joined(
            seen,
            "Where 1 is the same order and 0 is unrelated, Kendall's τ between the two rankings is "
            f"{NUMBER.figure(tau)}"
            + (f", and {NUMBER(without.estimate)} without the suspect ratings." if without else "."),
        ),
        rows=[row for row in (displaced, swaps, null, without) if row and row.defined],
        more=(
            f"With the ratings permuted between the pools, τ would be {NUMBER(null.estimate)}: its permutation null."
            if null.defined
            else "",
            _other_rules(context, tau),
        ),
        gauge=correlation_gauge(tau, ("reversed", "the same"), "τ"),
        advice="Say whose ratings a leaderboard rests on, or give one for each pool.",
    )


def _winner_ranked_low(context: ReportContext, pair: Pair) -> str:
    """Name a model that wins alone in one pool, if the other ranks it third or lower."""
    ranks = {
        pool: {
            str(row.subject): row.estimate
            for row in context.index.all(rankings.RANK, pool=pool, rule=context.board_rule)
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


def _other_rules(context: ReportContext, tau: Row) -> str:
    scores = [row.estimate for row in context.index.all(rankings.BOARD_TAU, pool=tau.pool)]
    if not scores or max(scores) - min(scores) < 0.2:
        return ""
    return f"Over the rules for combining ratings, τ runs from {NUMBER(min(scores))} to {NUMBER(max(scores))}."


def _board(context: ReportContext, pool: str) -> Ranking:
    places = _places(context, pool=pool, rule=context.board_rule)
    return Ranking(pool, {model: Place(int(rank.estimate), score.estimate) for model, (rank, score) in places.items()})


def _places(context: ReportContext, **key: str) -> dict[str, tuple[Row, Row]]:
    """Each model's rank and score, from the top down."""
    ranks = sorted(context.index.all(rankings.RANK, **key), key=lambda row: row.estimate)
    return {str(rank.subject): (rank, context.index.row(rankings.SCORE, **key, subject=rank.subject)) for rank in ranks}


def _scores(context: ReportContext, unit: Unit, measure: str) -> Subsection:
    boards = [
        (series, _places(context, pool=pool, rule=context.board_rule))
        for pool, series in series_for(context.pools).items()
    ]
    judges = series_for([one for one in ranked(context) if one in context.real_judges][:_MOST_JUDGES], OTHERS)
    if len(boards[0][1]) * (len(boards) + len(judges)) <= 36:
        boards += [(series, _places(context, **context.headline(judge))) for judge, series in judges.items()]
    pool, groups = _groups(context)
    models = sorted(dict.fromkeys(model for _, board in boards for model in board), key=lambda one: groups.get(one, 0))
    lines = [
        Line(
            model,
            marks(*((series, board[model][1]) for series, board in boards if model in board)),
            f"Group {groups[model]}" if model in groups else "",
        )
        for model in models
    ]
    return Subsection(
        "scores",
        "How sure is each model's score?",
        Forest(lines, Axis(measure.capitalize(), unit, unit.tick)),
        f"Each model's {measure}{manner(context, context.board_rule)}. Models whose intervals overlap widely may be "
        "in either order." + (" A tie counts as half a win." if context.scale.paired else ""),
        claims=[_uncompared(context, pool, groups)] if groups else (),
    )


def _groups(context: ReportContext) -> tuple[str, dict[str, int]]:
    """Return the first pool whose models fall into groups that were never compared, and each model's group."""
    for pool in context.pools:
        if len(rows := context.index.table(rankings.MODEL_GROUPS, pool=pool, rule=context.board_rule)):
            return pool, dict(zip(rows["model"], rows["group"], strict=True))
    return "", {}


def _uncompared(context: ReportContext, pool: str, groups: dict[str, int]) -> Claim:
    return observe(
        UNCOMPARED,
        context.index.all(rankings.RANK, pool=pool, rule=context.board_rule),
        f"The {len(groups)} models have no joint ranking.",
        f"By {ratings_of(context, pool)} they fall into {max(groups.values())} groups that were never compared with "
        "each other, so a rank or a win rate holds only within its group.",
        "Have some pairs rated that set a model of one group against a model of another.",
    )


def _judges(context: ReportContext) -> Subsection:
    series = pool_series(context)
    claims = []
    lines = []
    for judge in ranked(context):
        rows = context.index.all(rankings.JUDGE_TAU, **context.headline(judge), rule=context.board_rule)
        lines.append(Line(judge_label(context, judge), marks(*((series[str(row.pool)], row) for row in rows))))
        if rows and judge in context.real_judges:
            main = min(rows, key=lambda row: (row.unreliable, row.pool != context.pool))
            scores = [
                NUMBER.figure(row, f"against {row.pool}" if context.pairs else "") for row in rows if not row.unreliable
            ]
            claims.append(
                describe(JUDGE_BOARD, context, main).claim(
                    f"how like the people's {judge}'s leaderboard is",
                    f"{judge} orders {'about ' if main.estimate < 1 else ''}{PERCENT((1 + main.estimate) / 2)} "
                    f"of the pairs of models as {people(context, str(main.pool))} would.",
                    figure=f"Kendall's τ of its leaderboard is {listed(scores)}.",
                    rows=[row for row in rows if row is not main],
                )
            )
    return Subsection(
        "judge-boards",
        "Would a judge's leaderboard match the people's?",
        Forest(lines, Axis("Kendall's τ between the two leaderboards", NUMBER, NUMBER.tick, (0, 1), 0)),
        "At 1 the judge ranks the models as people do, at 0 the two orders are unrelated, and at −1 they are reversed.",
        claims=claims,
        on_page="without chart",
    )
