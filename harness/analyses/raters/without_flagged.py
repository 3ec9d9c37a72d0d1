"""Would the headline figures change without the flagged raters? The main figures keep everyone."""

from dataclasses import replace

from harness.analyses.agreement import correlation, lean, levels
from harness.analyses.agreement.correlation import CORRELATION, CORRELATION_LEAN
from harness.analyses.agreement.lean import LEAN
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.figure import Figure, Outputs
from harness.analyses.pools import divergence, gap, within
from harness.analyses.pools.divergence import POOLS_DIFFER, POOLS_REVERSE
from harness.analyses.pools.gap import POOL_GAP
from harness.analyses.pools.within import ALPHA_WITHIN, RAW_AGREEMENT
from harness.analyses.raters.flags import flagged_ratings
from harness.analyses.study import Narrowed, Study

VARIANT = "without_flagged"
_HEADLINES = {AGREEMENT, LEAN, CORRELATION, CORRELATION_LEAN, RAW_AGREEMENT, ALPHA_WITHIN, POOL_GAP}
_HEADLINES |= {POOLS_DIFFER, POOLS_REVERSE}


def analyse(study: Study) -> Outputs:
    flagged = flagged_ratings(study)
    if not flagged.any():
        return
    rest = Narrowed(study, ~flagged)
    for analysis in (levels.analyse, lean.analyse, correlation.analyse, within.analyse, gap.analyse, divergence.shares):
        for figure in analysis(rest):
            if isinstance(figure, Figure) and figure.metric in _HEADLINES and not figure.variant:
                yield replace(figure, variant=VARIANT, family=figure.family and f"{figure.family} {VARIANT}")
