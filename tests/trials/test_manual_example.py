"""The manual's example of probes is large enough to answer what it asks."""

import re
from types import SimpleNamespace

from ruamel.yaml import YAML

from harness.analyses.stability.probes import PROBE_CHANGE
from harness.audit import run_audit
from harness.config.loading import check_config
from harness.corpus.scale import PAIRWISE
from harness.report.claims import Outcome
from harness.report.context import ReportContext
from harness.report.topics.stability import probes
from harness.trials.exchange import ChatMessage
from tests.conftest import ROOT
from tests.support.probing import see


def unmoved(messages):
    """Goes by the length of each response's first paragraph, which no probe changes."""
    seen = see(SimpleNamespace(messages=[ChatMessage(**message) for message in messages]), PAIRWISE)
    first, second = (len(response.partition("\n\n")[0]) for response in seen.responses)
    return seen.symbols[2 + 2 * ((second > first) - (first > second))]


def test_it_clears_a_judge_that_no_probe_moves(tmp_path):
    example = YAML(typ="safe").load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/probes.md").read_text(), re.S)[1])
    example["judges"] = [{"name": "unmoved", "function": unmoved}]
    (results,) = run_audit(check_config(example, tmp_path / "judges.yaml")).audits
    claims = [
        claim
        for claim in next(probes.subsections(ReportContext(results))).claims
        if claim.rows[0].metric is PROBE_CHANGE
    ]
    outcomes = {claim.rows[0].probe.name: claim.outcome for claim in claims}
    assert outcomes == dict.fromkeys(example["conditions"]["probes"], Outcome.ABSENT)
