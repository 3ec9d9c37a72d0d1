"""What did not run, or ran on less than was asked for?"""

import numpy as np

from harness.analyses.figure import Caveat, Figure, Outputs, Undefined
from harness.analyses.keys import Metric
from harness.analyses.replies.missing import MANY_LOST, without_verdict
from harness.analyses.study import Study
from harness.corpus.sample import REST, SPLIT, STRATA, UNRATED
from harness.messages import marked, public
from harness.stats.statistic import FEW_CLUSTERS
from harness.store.manifest import JudgeRecord
from harness.verdicts.by_item import Verdicts

NOT_RUN = Metric("not_run", "count").means(
    "A condition that a judge could not run. It has no estimate; the note says why."
)


def analyse(study: Study) -> Outputs:
    for judge in study.manifest.judges:
        yield from _of_judge(judge, bool((study.population.verdict_rows["judge"] == judge.name).any()))
    yield from _of_sample(study)


def _of_judge(judge: JudgeRecord, has_trials: bool) -> Outputs:
    if judge.stopped:
        yield Caveat(
            public(f"{judge.name} did not finish, so any figures rest on part of the sample. ")
            + marked(judge.stopped, ""),
            True,
        )
    elif not has_trials and not judge.support:
        yield Caveat(public(f"{judge.name} has no verdict on any item of the sample."), True)
    for condition, support in judge.support.items():
        if support.status == "not_run":
            yield Figure(
                NOT_RUN, Undefined(public("not run: ") + support.reason), judge=judge.name, condition=condition
            )
    for support, conditions in judge.conditions_by_support().items():
        outcome = "not run" if support.status == "not_run" else "ran unconstrained"
        yield Caveat(
            public(f"{judge.name}: {_listed(judge, conditions)} {outcome}: ") + support.reason + public("."), True
        )


def _listed(judge: JudgeRecord, names: list[str]) -> str:
    """List these conditions in words. Probes share the fate of their format and may be dozens, so they are not
    named."""
    probed = {one.name for one in judge.conditions if one.probe and one.base in names}
    if len(probed) < 2 or not probed <= set(names):
        return ", ".join(names)
    return f"{', '.join(name for name in names if name not in probed)} and the probes"


def _of_sample(study: Study) -> Outputs:
    stratum = study.sample.stratum
    advice = "" if study.sample.drawn[stratum >= 0].all() else ": raise `sample.items`"
    thin: dict[int, list[str]] = {}
    stopped = {judge.name for judge in study.manifest.judges if judge.stopped}
    for verdicts in study.primary.values():
        if not verdicts.scored.any():
            continue
        if verdicts.judge not in stopped:
            yield from _gaps(study, verdicts)
        if verdicts.one_order and study.scale.paired:
            yield Caveat(
                public(f"{verdicts.judge} is scored as it is, with no figures on order: {verdicts.one_order}.")
            )
        for index in np.setdiff1d(stratum[stratum >= 0], stratum[verdicts.scored]):
            yield Caveat(
                public(
                    f"{verdicts.judge} has no verdict on {STRATA[index]}, so its figures describe the other items "
                    "alone."
                ),
                serious=True,
            )
        if (clusters := study.weighted.clusters(verdicts.scored)) < FEW_CLUSTERS:
            thin.setdefault(clusters, []).append(verdicts.judge)
    whole = study.population.sample
    which = " on the rated items" if study.corpus.pools and whole.subsample[whole.stratum == UNRATED].any() else ""
    for clusters, judges in thin.items():
        yield Caveat(
            public(
                f"The figures of {', '.join(judges)}{which} rest on few independent prompts ({clusters}), so their "
                f"intervals are too narrow. They need {FEW_CLUSTERS} or more{advice}."
            ),
            serious=True,
        )
    if study.primary and len(study.corpus.pools) > 1:
        for empty, other in ((SPLIT, REST), (REST, SPLIT)):
            if empty not in stratum and other in stratum:
                yield Caveat(public(f"There are no {STRATA[empty]}, so the figures describe {STRATA[other]} alone."))
    if clipped := study.population.verdict_rows["item"][study.population.verdict_rows["clipped"]].nunique():
        yield Caveat(
            public(
                f"{clipped:,} of {study.population.sample.drawn.sum():,} items had an overlong text clipped in the "
                "middle."
            )
        )


def _gaps(study: Study, verdicts: Verdicts) -> Outputs:
    """Warn of the sampled items for which a judge has no verdict.

    Recorded verdicts may cover part of the sample, and nothing says that it is a random part.

    Where unusable replies are the only cause, the analysis of losses tells of them.
    """
    drawn, lacking = study.sample.drawn, without_verdict(study, verdicts) & ~verdicts.left_out
    absent, unusable = lacking & (verdicts.replies() == 0), lacking & verdicts.lost
    if (lacking & ~unusable).any():
        reasons = {
            "have no row for it": absent.sum(),
            "are in one order only": (lacking & ~absent & ~unusable).sum(),
            "have an unusable reply": unusable.sum(),
        }
        yield Caveat(
            public(
                f"{verdicts.judge}'s figures leave out {lacking.sum():,} of the {drawn.sum():,} items, and may not "
                f"hold for them: {', and '.join(f'{count:,} {reason}' for reason, count in reasons.items() if count)}."
            ),
            serious=bool(lacking.sum() > MANY_LOST * drawn.sum()),
        )
