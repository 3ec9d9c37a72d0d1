"""Speeding: did people take long enough to read what they rated?"""

import re

import numpy as np

from harness.analyses.figure import Caveat, Figure, Outputs
from harness.analyses.keys import Metric
from harness.analyses.raters.peers import Peers, RaterCheck, Traits, honest_limit, p_of_means
from harness.analyses.study import Study
from harness.corpus.corpus import Corpus
from harness.messages import public
from harness.stats.arrays import Floats
from harness.stats.outliers import p_above

RUSHED_SHARE = Metric("rushed_share", "share", better="lower").means(
    "The share of a pool's timed ratings that took under a second, or less time than skimming the item at 250 "
    "characters a second would."
)
_SKIMMING = 250
"""Characters a second."""
_TOOL_TEXT = re.compile(
    r'^\{"(?=.*"(?:arguments|input|args)": ).*\}$'
    r"|\n\n(?:Tool|Function)(?: \(.{1,200}\))?: (?s:.*?)(?=\n\nAssistant: |\Z)",
    re.MULTILINE,
)
"""The calls and results in an agent's steps. Labelling tools fold them, and raters open only those that they need."""
_MIN_RATER_EFFECT = 0.3
"""Honest raters are taken to differ by at least this much in the log of their time."""
_MAX_RATER_EFFECT = float(np.log(6))
"""An honest rater is taken to be up to six times as fast as the others."""


def analyse(study: Study) -> Outputs:
    if "seconds" not in study.corpus.ratings:
        yield Caveat(public("Speed was not checked: the ratings have no `seconds` column."))
        return
    seconds, needed, size = _seconds(study.corpus), _needed(study.corpus), len(study.corpus)
    for pool, ratings in study.corpus.by_pool.items():
        took = seconds[ratings.row]
        timed = np.bincount(ratings.item, np.isfinite(took), size)
        rushed = study.plain.ratio(np.bincount(ratings.item, took < needed[ratings.item], size), timed, timed > 0)
        yield Figure(RUSHED_SHARE, rushed, pool=pool, if_undefined="none of its ratings is timed")
        if rushed.estimate > 0.5:
            text = f"{rushed.estimate:.0%} of the timed ratings of {pool} took too little time to skim the item."
            yield Caveat(
                public(f"{text} Check that `seconds` holds seconds, and how these labels were made."), serious=True
            )


def speeding(peers: Peers) -> Traits:
    """Test each rater for being implausibly faster than others on the same items."""
    if "seconds" not in peers.corpus.ratings:
        return Traits()
    seconds = _seconds(peers.corpus)[peers.ratings.row]
    where = peers.named & np.isfinite(seconds)
    if not where.any():
        return Traits()
    raters, item, log = peers.by_rater(where), peers.ratings.item[where], np.log(seconds[where])
    others = np.bincount(item)[item] - 1
    # The pool's usual time stands in as one more rater, for items that nobody else timed.
    usual = (np.bincount(item, log)[item] - log + np.median(log)) / (others + 1)
    own, theirs = np.exp(raters.mean(log)), np.exp(raters.mean(usual))
    p = p_of_means(
        raters,
        usual - log,
        _MIN_RATER_EFFECT,
        lambda mean, variance, rest: p_above(mean, variance, rest, honest_limit(rest, _MAX_RATER_EFFECT)),
    )

    def reason(rater: int) -> str:
        return f"is implausibly fast: about {own[rater]:.1f} seconds a rating, where others took {theirs[rater]:.1f}"

    return Traits({"seconds": own, "others_seconds": theirs}, [RaterCheck(p, 1, reason)])


def _seconds(corpus: Corpus) -> Floats:
    """Return each rating's time, or NaN where it is untimed. Tools write 0 for a time that they did not take."""
    seconds = corpus.ratings["seconds"].to_numpy(float, na_value=np.nan)
    return np.where(seconds > 0, seconds, np.nan)


def _needed(corpus: Corpus) -> Floats:
    """Return the seconds that it takes to skim each item."""
    texts = [name for name in ("prompt", *corpus.scale.responses) if corpus.has(name)]
    characters = np.zeros(len(corpus))
    for cells in (corpus.items[name] for name in texts):
        characters += cells.str.len().to_numpy()
        has_steps = cells.str.startswith(("Assistant: ", "Reasoning: ")).to_numpy()
        characters[has_steps] -= [sum(map(len, _TOOL_TEXT.findall(text))) for text in cells[has_steps]]
    return np.maximum(characters / _SKIMMING, 1)
