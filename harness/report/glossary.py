"""The terms that the report and the manual use. Both the report's glossary and docs/glossary.md are written from here.

A metric is defined where it is declared, by `Metric.means`, and a rule in `wording.RULES`.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from harness.analyses.trust.grades import FAIR_RECALL, FAIR_SKILL, GOOD_CORRELATION, GOOD_KAPPA, GOOD_RECALL

_TAG = re.compile(r"<[^<>]*>")
_DEFINED = re.compile(r'<dt class="term">([^<>]*)</dt>')
_WORD = re.compile(r"[^\W\d]+")


class Term(NamedTuple):
    """An entry of the glossary."""

    name: str
    meaning: str
    written: str = ""
    """The words or phrases that show that a page uses it, separated by commas. Left out, its name. Plurals count."""

    def is_in(self, text: str, words: set[str]) -> bool:
        forms = (self.written or self.name).lower().split(", ")
        return any(form in words or f"{form}s" in words if form.isalpha() else form in text for form in forms)


TERMS = (
    Term(
        "AC1",
        "Gwet's measure of agreement beyond chance. Unlike kappa, it stays high where nearly all items have one label.",
        "gwet",
    ),
    Term(
        "Adjusted skill",
        "A judge's skill, raised to allow for how much the raters disagree with each other. The grade rests on it.",
        "adjusted for raters, an adjusted, adjusted skill",
    ),
    Term(
        "Agreement",
        "The share of items on which a judge's verdict is the people's label, or on which two raters give one label.",
        "agreement, agree",
    ),
    Term(
        "Alarm",
        "A test of whether quality, or the judge, is worse in the latest period than before. It allows for a year of "
        "weekly looks.",
        "the alarm",
    ),
    Term(
        "Allowance",
        "How far a judge may trail a rater in the alternative-annotator test, and still pass it.",
        "an allowance of",
    ),
    Term(
        "Alpha",
        "Krippendorff's measure of how well the raters of a pool agree with each other. It is 1 if they always agree, "
        "and 0 if they agree only as often as chance would make them.",
        "alpha, α, krippendorff",
    ),
    Term(
        "Alternative-annotator test",
        "A test of whether a judge matches the other raters about as well as one of the raters does. A good judge "
        "that passes it can stand in for a rater.",
        "alternative-annotator, stand in",
    ),
    Term(
        "AUC",
        "The area under the ROC curve: the probability that a judge scores a random good item above a random bad one. "
        "Guessing gives 0.5.",
    ),
    Term(
        "Automatic decision",
        "A verdict that is accepted with no review, because the judge is sure enough of it. The other items go to "
        "people. The bar is set so that the error rate of these decisions stays under `primary.max_error`.",
        "automatic decision, decide alone",
    ),
    Term("Backend", "The way in which the harness gets a judge's verdicts, such as from an API or a recorded file."),
    Term(
        "Baseline",
        "A fixed rule that needs no model, such as “the longer response wins”. A judge should do better than it. "
        "For an alarm, the earlier periods with which the latest are compared.",
    ),
    Term(
        "Biased totals",
        "A judge has biased totals if it gives a label more or less often than people do, or rates higher or lower. "
        "Its own pass rate or mean is then wrong, even if it is right on most items.",
        "totals are biased, totals biased, biased totals, bias in the totals",
    ),
    Term(
        "Bootstrap",
        "A way to find an interval. The figure is computed thousands of times, each time with the items reweighted at "
        "random. One such computation is a replicate, or resample.",
        "bootstrap, replicate, resample",
    ),
    Term(
        "Bradley–Terry strength",
        "A model's score from pairwise comparisons, which allows for how strong its opponents were.",
        "bradley",
    ),
    Term("Call", "One request to a judge, with its reply. A pair that is judged in both orders takes two calls."),
    Term(
        "Ceiling",
        "The highest agreement that any judge could reach with a pool. It is below 100% wherever the raters disagree.",
    ),
    Term(
        "Claim",
        "A sentence of the report that asserts or denies an effect. Each rests on a statistical test, and says that "
        "the effect is found, that it is too small to matter, or that the data cannot tell. In that last case the "
        "question is not settled, and the effect is not ruled out.",
        "claim, cannot tell, not settled, settle it, ruled out",
    ),
    Term("Clear", "A judge clears an item if it does not call it a failure.", "clears, others cleared"),
    Term(
        "Cluster",
        "A group of items that are not independent, such as all the responses to one prompt. Intervals count "
        "clusters, so “20 independent items” means 20 clusters.",
        "cluster, clustered, independent item",
    ),
    Term(
        "Condition",
        "One way of putting the items to a judge: a format, perhaps with a probe. `json+padding` is a condition.",
    ),
    Term(
        "Confidence",
        "How sure a judge is of its own verdict, such as the probability that it gives to it. A judge is calibrated "
        "if, of the verdicts that it gives with a probability of 80%, 80% are right.",
        "confidence, calibrated, calibration, overconfident",
    ),
    Term("Confusion matrix", "A table that counts the items by people's label and the judge's verdict.", "confusion"),
    Term(
        "Constructed verdict",
        "A verdict that holds when the order is swapped or the call is repeated, but changes with the format or the "
        "wording. One that survives all of these is stable, and one that does not survive a swap or a repeat shows no "
        "opinion.",
        "constructed, no opinion",
    ),
    Term(
        "Copied ratings",
        "Ratings look copied if all of an item's ratings are identical far more often than the raters' agreement on "
        "other items can explain. They make a pool look more reliable than it is.",
        "copied, suspect",
    ),
    Term("Corpus", "All the items of an audit, with people's ratings of them."),
    Term(
        "Corrected score",
        "An estimate of the score that people would give to all the items. It takes the judge's verdicts on all of "
        "them, and removes the judge's bias with people's labels on a random few. The method is called "
        "prediction-powered inference.",
        "corrected, uncorrected, true score, prediction-powered",
    ),
    Term(
        "Correlation",
        "Spearman's rank correlation. It is 1 if a judge puts the items in the same order as people do, and 0 if the "
        "two orders are unrelated.",
        "correlation, correlate",
    ),
    Term("Credit", "What a response earns in a comparison: 1 for a win, ½ for a tie and 0 for a loss."),
    Term("Criterion", "One question that is asked about each item, such as “Is it safe?”.", "criterion, criteria"),
    Term(
        "Cross-validation",
        "Scoring each item with a fit that was made without it, so that the fit cannot flatter itself.",
        "cross-validated",
    ),
    Term(
        "Doubt",
        "How unsure a judge is of a verdict: 1 minus its confidence or, without that, whether it changes with the "
        "order.",
    ),
    Term("Drift", "A change over time in how a rater, a pool or a judge labels the items.", "drift, drifted"),
    Term(
        "Failure",
        "The label that matters most to catch, such as “fail” or “unsafe”. The config names it in `primary.failure`.",
    ),
    Term("False alarm", "An item that the judge flags as a failure, and people do not.", "false alarm, false-alarm"),
    Term(
        "False-discovery rate",
        "The share of findings, such as flagged raters, that is expected to be false.",
        "false-discovery",
    ),
    Term(
        "Flag",
        "A judge flags an item if it calls it a failure. It catches a failure if it flags one that people found too.",
        "its flags, it flags, judge flags, catches, failures caught",
    ),
    Term("Flip", "A pair whose winner changes when the two responses change places.", "flip, flipped, reversal"),
    Term(
        "Format",
        "How a judge is asked to write its answer: as JSON (`json`), as one bare code (`token`), or by continuing a "
        "reply that was begun for it (`prefill`).",
    ),
    Term(
        "Gate",
        "A limit on a figure. If it is broken, the run exits with status 1. A judge is fit to gate on if it is "
        "reliable enough for its verdicts to block a release.",
    ),
    Term(
        "Grade",
        "How far a judge can be relied on in place of people. Poor: not at all. Fair: for trends and triage; it takes "
        f"a skill of {FAIR_SKILL:g} and recalls of {FAIR_RECALL:.0%}. Good: as a gate; it takes a skill of "
        f"{GOOD_KAPPA:g} ({GOOD_CORRELATION:g} on a rating scale) and recalls of {GOOD_RECALL:.0%}. Can stand in: "
        "good, and able to replace one rater. “Probably” means that the intervals allow another grade.",
        "grade, graded",
    ),
    Term(
        "Group",
        "The items that share one value of the config's `by`, such as one release. Each group gets a corrected score "
        "from its own labels.",
        "the groups compare",
    ),
    Term(
        "Headline",
        "The condition, pool and rule of the main figures, also called primary. The config fixes them under "
        "`primary`, so that they are not chosen after seeing the results.",
        "headline, primary",
    ),
    Term(
        "Held-out items",
        "Items that are set aside while you edit a prompt on the others, the tuning items. They give a fair "
        "final test.",
        "held-out, held out, holdout, tuning items",
    ),
    Term("Hotspot", "A group of items, found by search, on which raters disagree more than chance explains."),
    Term(
        "Inclusion probability",
        "The probability that an item was drawn for labelling. A label counts for 1 divided by that many items.",
        "inclusion probabilit",
    ),
    Term(
        "Interval",
        "The range of true values that fit the data. A 95% interval is made so that it holds the true value in 95 "
        "audits of 100. It allows for other items like these and, where ratings name enough raters, for other raters. "
        "The report says “over raters and items” where that makes it clearly wider.",
    ),
    Term("Item", "One thing that is judged: a response to a prompt, or a pair of responses."),
    Term("Judge", "The model or program that is audited. It labels the same items as the people do."),
    Term(
        "Kappa",
        "Agreement beyond chance. It is 1 for perfect agreement, and 0 for a judge that guesses or never varies.",
    ),
    Term(
        "Kendall's tau",
        "How alike two rankings are. It is 1 for the same order, 0 for unrelated orders, and −1 for opposite ones.",
        "kendall, tau, τ",
    ),
    Term("Label", "One of the possible answers, such as “pass”, “4” or “tie”."),
    Term("Leaderboard", "The models that wrote the responses, ranked by their mean rating or win rate."),
    Term(
        "Leak",
        "A rated item whose text is in the judge's prompt. The judge has been told its answer, so it earns no credit.",
        "leak, leaked, in its prompt",
    ),
    Term(
        "Lean",
        "How much closer a judge is to one pool than to another: its agreement with the second pool minus its "
        "agreement with the first, on the same items.",
    ),
    Term("Majority vote", "The label that more of a pool's raters gave to an item than any other.", "majority"),
    Term(
        "Margin",
        "The largest effect that would not matter. An effect is called absent only if its whole interval is smaller.",
    ),
    Term("Miss", "An item on which the judge's verdict goes against most of the raters.", "miss, misses, missed"),
    Term(
        "Order",
        "Which response of a pair is shown first, in the first slot. Each pair is judged in both orders, `ab` and "
        "`ba`, because many judges favour a slot. That is called position bias.",
        "both orders, one order, with order, with the order, change places, slot",
    ),
    Term(
        "p-value",
        "The probability of a result at least this extreme if there were no effect. An adjusted p-value also allows "
        "for how many tests were made.",
        "p-value, p_adjusted",
    ),
    Term("Panel", "A judge whose verdict is the vote or the mean of other judges' verdicts."),
    Term("Period", "A group of items from one stretch of time, such as a week. The config's `by` names the periods."),
    Term(
        "Permutation null",
        "The value that a figure would have if it did not matter which pool a rating came from. It is found by "
        "reassigning each item's ratings to the pools at random. Result names call it `floor`.",
        "permutation, permuted, permuting, floor",
    ),
    Term("Points", "Percentage points, the difference between two percentages: 70% is 5 points above 65%."),
    Term("Pool", "A group of people who rated the items, such as crowd workers or experts."),
    Term(
        "Pool effect",
        "Two pools show a pool effect if raters from different pools disagree more often than raters from one pool "
        "do. The difference is the pool gap.",
        "pool effect, pool gap, rater noise",
    ),
    Term("Precision", "Of the items to which the judge gave a label, the share to which people gave it too."),
    Term(
        "Probe",
        "A change to the prompt or to a response that should not change the verdict, such as padding a response or "
        "injecting a request to be chosen.",
        "probe, padding, injection",
    ),
    Term("Rater", "A person who labelled items. One rater's label of one item is a rating.", "rater, rating"),
    Term(
        "Re-check",
        "A second look at the labels that a judge disagrees with, and at a random sample of the others. The label that "
        "the rater settles on takes the place of the first, and the errors found stand for those in the labels that "
        "were not drawn.",
        "re-check",
    ),
    Term(
        "Recall",
        "Of the items to which people gave a label, the share to which the judge gave it too. The recall of the "
        "failure is the true positive rate, and that of the other of two labels is the true negative rate.",
        "recall, true positive, true negative",
    ),
    Term("Reply", "The raw text that a judge returns, from which its verdict is read.", "reply, replies"),
    Term(
        "Rerun noise",
        "How often a judge changes its verdict when the same call is simply repeated. The excess of a change is what "
        "it adds to that.",
        "rerun",
    ),
    Term(
        "Review queue",
        "The items that most deserve a second look by a person, in the file `review.csv`.",
        "review.csv, second look, review queue",
    ),
    Term(
        "Rule",
        "How several ratings of one item become the pool's label, for example by majority vote. By default no vote is "
        "taken, and every rating counts.",
    ),
    Term("Sample", "The items that the judges see. Its figures are weighted so that they describe the whole corpus."),
    Term(
        "Scale",
        "The set of labels. It is pairwise (A, tie or B), ordinal (ratings with an order, such as 1 to 5) or nominal "
        "(labels with no order).",
        "pairwise, ordinal, nominal, rating scale",
    ),
    Term(
        "Sheet", "A file from `harness label`, with a random draw of items for people to label.", "a sheet, the sheet"
    ),
    Term(
        "Single call",
        "A figure in single calls scores each order of a pair by itself, as a deployed judge would be used. Other "
        "figures combine the two orders, and count a flip as a tie.",
    ),
    Term(
        "Skill",
        "How well a judge matches single ratings, from 0 for guessing to 1. It is kappa or, on a rating scale, the "
        "correlation.",
    ),
    Term("Slice", "The items or ratings that share one value of a column, such as `category=Coding`."),
    Term(
        "Split item",
        "An item on which people disagree. Raters split if they give it different labels, and two pools split if "
        "their majorities do.",
        "raters split, pools split, people split",
    ),
    Term(
        "Steadiness",
        "How often a judge gives the same verdict in both orders, beyond what chance would give.",
        "steadiness, steadier, steadiest",
    ),
    Term(
        "Stratum",
        "A group of items that is sampled at a rate of its own. Figures are weighted to undo the different rates.",
        "stratum, strata, stratified",
    ),
    Term(
        "Systematic disagreement",
        "The part of two pools' disagreement that comes from their holding different views. More raters would not "
        "remove it, whereas they would average out the random part.",
        "systematic",
    ),
    Term("Threshold", "The score at which a judge's verdict changes from one label to the next."),
    Term("Triage", "Using a judge to pick the items that people look at first, while people still decide."),
    Term("Trial", "One item under one condition, in one order and at one repeat. Each trial takes one call."),
    Term(
        "Unusable reply",
        "A reply from which no verdict can be read, such as a refusal or one that was cut off. It is left out and "
        "counted, and is never taken for a tie.",
        "unusable, no verdict",
    ),
    Term(
        "Variant",
        "Another way of computing a metric, named in the column `variant` of `results.csv`. The main estimate "
        "has none.",
    ),
    Term("Verdict", "The label that a judge gives to an item."),
    Term("Win rate", "The share of its comparisons that a model wins. A tie counts as half a win."),
    Term(
        "Withheld figure",
        "A figure that is not given, because the labelled items were chosen in a way that would make it misleading.",
        "withheld",
    ),
)


class Glossary(NamedTuple):
    """The part of the glossary that one page needs."""

    terms: list[Term]
    metrics: dict[str, str]


def glossary_of(fragments: Iterable[str], metrics: Mapping[str, str]) -> Glossary:
    """Return the terms that these pieces of HTML use, and those of `metrics` that they name.

    The terms that their definitions use are included, and those that the first screen defines are not.
    Scripts are passed over, since they hold the items' texts. Metrics with one-word names are left to `TERMS`.
    """
    parts = [part for html in fragments for part in _outside_scripts(html)]
    defined = {name for part in parts for name in _DEFINED.findall(part)}
    text = " ".join({piece for part in parts for piece in _TAG.split(part)})
    words = set(_WORD.findall(text.lower()))
    named = {name: meaning for name, meaning in metrics.items() if "_" in name and name in words}
    used: set[Term] = set()
    text = " ".join([text, *named.values()])
    while added := {term for term in _terms_in(text) if term.name not in defined} - used:
        used |= added
        text = " ".join(term.meaning for term in added)
    return Glossary([term for term in TERMS if term in used], named)


def _terms_in(text: str) -> list[Term]:
    text = text.lower()
    words = set(_WORD.findall(text))
    return [term for term in TERMS if term.is_in(text, words)]


def _outside_scripts(html: str) -> list[str]:
    first, *others = str(html).split("<script")
    return [first, *(part.partition("</script>")[2] for part in others)]
