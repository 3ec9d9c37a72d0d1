"""What a judge decides about an item: its label or, on a rating scale with a failure, whether it fails."""

from typing import NamedTuple

import numpy as np

from harness.analyses.agreement.labels import groups_to_catch
from harness.analyses.study import Study
from harness.stats.arrays import MISSING, Floats, Ints, one_hot


class Decisions(NamedTuple):
    """The decisions that a scale allows. In arrays, a decision is an index into these."""

    of_label: Ints
    subjects: tuple[str, ...]
    """Each decision's name as the `subject` of a result."""
    words: tuple[str, ...]
    """Each decision as a sentence quotes it, such as “fail” or “2” or worse."""
    failure: int
    """The decision that is `primary.failure`, or `MISSING`."""

    @property
    def watched(self) -> list[int]:
        """The decisions whose misses are counted: the failure, or else all."""
        return list(range(len(self.words))) if self.failure == MISSING else [self.failure]

    def of(self, labels: Ints) -> Ints:
        """The decision that each label means, or `MISSING`."""
        return np.append(self.of_label, MISSING)[labels]

    def summed(self, by_label: Floats) -> Floats:
        """Add up shares or probabilities of labels, on the last axis, to those of decisions."""
        by_decision: Floats = by_label @ one_hot(self.of_label, len(self.words))
        return by_decision


def decisions_of(study: Study) -> Decisions:
    labels, failure = study.scale.labels, study.settings.primary.failure
    if study.scale.graded and failure is not None:
        failing, passing = groups_to_catch(study)
        return Decisions(np.array(passing.members, int), (failure, passing.subject), (failing.words, passing.words), 0)
    words = tuple(f"“{label}”" for label in labels)
    return Decisions(np.arange(len(labels)), labels, words, MISSING if failure is None else labels.index(failure))
