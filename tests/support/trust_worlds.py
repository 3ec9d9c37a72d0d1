"""Planted worlds with one pool, for the claims that say whether to trust a judge and which one to use."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

from harness.analyses.replies.usage import USAGE
from harness.report.sections import SECTIONS
from tests.support.planted import PASS_FAIL, SCALES, Judge, Planted, Pool
from tests.support.scoring import claims_of, on_scale
from tests.support.studies import analyses_of

_USEFUL, _STANDS_IN = "kind == 'grade' and estimate > 0", "kind == 'grade' and estimate == 3"
_EXACT = Pool(1, raters=1, slip=0.001, spread=0)
# Half of the slips land on the true label, so these raters err on 10% of items.
_TRIO = Planted(PASS_FAIL, hardness=0, pools=(Pool(3, raters=3, slip=0.2, spread=0),))


def _said(kind, outcome="found"):
    return f"kind == '{kind}' and outcome == '{outcome}'"


def _alone(world, slip, **more):
    return replace(world, judges={"a": Judge(slip, noise=0, **more)})


def where_nothing_differs(run):
    """Each world, with the claims to look for in it. All but "can stand in" for a rater's equal would be false."""
    plain = on_scale(Planted(pools=(Pool(1 + run % 2),), skewed=run % 4 > 1), run)
    unrelated = {"fair or better": _USEFUL, "its probability ranks": _said("score_ranks")}
    yield "Unrelated to the labels", _alone(replace(plain, hardness=0), 1, sure=0.8), unrelated
    yield "As good as a rater", _alone(_TRIO, 0.2), {"can stand in (true)": _STANDS_IN}
    yield "Trails by the allowance", _alone(_TRIO, 0.45), {"can stand in": _STANDS_IN}
    rare = Planted(PASS_FAIL, skewed=True, hardness=0, pools=(_EXACT,))
    yield "Finds half of the failures", _alone(rare, 0.5 / 0.88), {"misses most": _said("misses_label")}
    equal = {
        "a best": _said("best_judge"),
        "a trade-off": _said("trade_off"),
        "the first is biased": "first_screen and sentence.str.contains('totals are biased')",
    }
    yield "Five equal judges", replace(plain, judges=dict.fromkeys("abcde", Judge(noise=0))), equal
    kinds = {kind: _said(kind) for kind in ("panel", "yardstick_ahead", "cheaper_falls_short", "contested_doubt")}
    judges = dict.fromkeys(("a", "cheap", "panel", "yardstick"), Judge(noise=0, sure=0.8))
    yield "Equal judges of each sort", replace(plain, judges=judges), kinds


def where_much_differs(run, items):
    """Effects of twice their margin. The claims in brackets are true."""
    plain = Planted(PASS_FAIL, items, hardness=0, pools=(_EXACT,))
    slight = {"ranks like a coin": _said("score_ranks", "absent")}
    yield "A kappa of 0.2, an AUC of 0.6", _alone(plain, 0.8, sure=0.8), slight
    tilted = _alone(plain, 0.1, effect="pull", size=0.2)
    yield "Totals off by 10 points", tilted, {"biased (true)": _said("biased_totals")}
    scale = list(SCALES.values())[run % len(SCALES)]
    worse = Judge(0.1 + {"pairwise": 0.06, "ordinal": 0.2, "nominal": 0.1}[scale.kind], noise=0)
    alike = {kind: _said(kind, "absent") for kind in ("best_judge", "panel", "cheaper_falls_short")}
    judges = {"a": Judge(0.1, noise=0), "cheap": worse, "panel": worse}
    alike = {f"{kind} is absent": claim for kind, claim in alike.items()} | {"a best (true)": _said("best_judge")}
    yield "One judge is ahead", replace(plain, scale=scale, judges=judges), alike
    doubter = _alone(Planted(items=items, pools=(Pool(2),)), 0.1, effect="order_if_hard", size=0.267)
    yield "Doubts split items", doubter, {"as sure of them": _said("contested_doubt", "absent")}


def scored(worlds, run):
    """A row for each claim looked for: whether it was made."""
    rows = []
    for index, (name, world, sought) in enumerate(worlds):
        # The other analyses and topics bear on none of these claims, and take most of the time.
        with patch("harness.analyses.results.ANALYSES", analyses_of("agreement", "trust", "stability")):
            results = _by_their_names(world.audit(1000 * run + index))
        with patch("harness.report.summary.SECTIONS", [one for one in SECTIONS if one.title in ("Trust", "Labels")]):
            claims = claims_of(results)
        rows += [{"design": f"{name}: {words}", "said": len(claims.query(one)) > 0} for words, one in sought.items()]
    return pd.DataFrame(rows)


def _by_their_names(results):
    """Make the judges what they are called."""
    sorts = {"panel": {"members": ("a", "cheap")}, "yardstick": {"backend": "baseline"}}
    judges = tuple(replace(judge, **sorts.get(judge.name, {})) for judge in results.manifest.judges)
    usage = pd.DataFrame({"judge": ["a", "cheap"], "cost": [2, 1]})
    usage = usage.assign(condition="json", calls=1, median_seconds=np.nan)
    tables = results.typed_tables | {USAGE: usage}
    return replace(results, manifest=replace(results.manifest, judges=judges), typed_tables=tables)
