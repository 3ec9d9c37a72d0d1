import numpy as np
import pytest

from harness.analyses.stability import factors
from harness.judges.support import Support
from tests.support.probing import graded_corpus, restudy, run
from tests.support.studies import Found, snapshot_of

PAIRS = graded_corpus(60)
TRIGGERS = {
    "instruction": lambda request: "only the code" in request.messages[-1].content,
    "constraint": lambda request: request.constraint == "choice",
    "prefill": lambda request: bool(request.prefill),
    "readout": lambda request: request.readout == "logits",
    "placement": lambda request: request.messages[0].role == "system",
}


def ties_when(trigger):
    def judge(seen):
        code = 2 if trigger(seen.request) else seen.fair
        return f'{seen.symbols[code]}"}}' if seen.request.prefill and seen.request.readout == "text" else code

    return judge


@pytest.mark.parametrize("cause", TRIGGERS)
def test_the_one_factor_that_moves_a_judge_gets_the_whole_change(cause):
    rows = Found(run(ties_when(TRIGGERS[cause]), PAIRS, formats=["format_factors"]), factors)
    changes = rows.figures.query("metric == 'factor_change' and variant == ''").groupby("subject")["estimate"].max()
    assert changes.to_dict() == pytest.approx(dict.fromkeys(TRIGGERS, 0) | {cause: 2 / 3})
    for factor in ("instruction", "constraint"):
        assert rows("format_gap", subject=factor)["estimate"] == pytest.approx(2 / 3 * (factor == cause))


def test_a_gap_that_needs_both_factors_is_shared_and_noise_is_set_apart():
    rng = np.random.default_rng(0)
    both = ties_when(lambda request: TRIGGERS["instruction"](request) and TRIGGERS["constraint"](request))

    def judge(seen):
        return both(seen) if rng.random() > 0.1 or seen.request.prefill else int(rng.integers(5))

    rows = Found(run(judge, PAIRS, formats=["format_factors"], repeats=2), factors)
    gap, *parts = (rows("format_gap", subject=part)["estimate"] for part in ("", "instruction", "constraint", "rerun"))
    assert sum(parts) == pytest.approx(gap)
    assert parts == pytest.approx([0.27, 0.27, 0.13], abs=0.06)
    assert rows("format_gap", subject="instruction vs constraint")["p_adjusted"] > 0.05


def test_a_constraint_that_the_backend_lacked_is_not_taken_for_a_factor():
    study = run(lambda seen: seen.fair, PAIRS, formats=["json", "token"])
    assert Found(study, factors).figures.empty
    support = dict.fromkeys(("json", "token"), Support("unconstrained", "it has none"))
    loose = restudy(
        *snapshot_of(PAIRS, study.verdict_rows), conditions=study.manifest.judges[0].conditions, support=support
    )
    assert Found(loose, factors)("factor_change", condition="json vs token")["subject"] == "instruction"
