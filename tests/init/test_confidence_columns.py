import pytest

from harness.config.loading import read_config
from harness.init import write_project

LABELS = ["fail", "pass", "pass"] * 8
SHARES = [0.5 + n / 50 for n in range(24)]
WORDS = ["low", "high"] * 12


def written(folder, **files):
    paths = [
        folder.path / folder.write(f"{name}.jsonl", [{"id": n} | {k: v[n] for k, v in own.items()} for n in range(24)])
        for name, own in files.items()
    ]
    write_project([folder.path, *paths[1:]], paths[0])
    return read_config(folder.path / "judges.yaml")


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"judge_label": LABELS, "Judge confidence": WORDS}, [["Judge confidence"]]),
        ({"gpt4_verdict": LABELS, "certainty": SHARES}, [["certainty"]]),
        ({"judge_label": LABELS, "judge_confidence_score": SHARES}, [["judge_confidence_score"]]),
        ({"judge_label": LABELS, "human_confidence": WORDS}, [None]),
        ({"gpt4_label": LABELS, "claude_label": LABELS, "claude_conf": SHARES}, [None, ["claude_conf"]]),
        ({"gpt4_label": LABELS, "claude_label": LABELS, "confidence": SHARES}, [None, None]),
    ],
)
def test_a_confidence_beside_the_labels_goes_to_its_own_judge(folder, columns, expected):
    config = written(folder, sheet={"human_label": LABELS, **columns})
    assert [judge.columns.get("confidence") for judge in config.judges] == expected
    assert config.corpus.columns["label"] == ["human_label"]


def test_a_file_of_verdicts_has_its_confidence_read(folder):
    (judge,) = written(folder, labels={"label": LABELS}, verdicts={"label": LABELS, "confidence_score": SHARES}).judges
    assert (judge.columns["confidence"], judge.scores) == (["confidence_score"], False)


def test_each_criterion_has_its_own_confidence(folder):
    columns = {}
    for name in ("tone", "facts"):
        columns |= {f"human_{name}": LABELS, f"judge_{name}": LABELS, f"judge_{name}_confidence": SHARES}
    (judge,) = written(folder, sheet=columns).judges
    assert judge.columns["confidence"] == ["judge_{criterion}_confidence"]
