"""The registry of sources, and the worked example of a new source in docs/extending.md."""

import json
import shutil
import subprocess
import sys

import pytest

from harness.config.sources import SOURCES
from harness.corpus.sources import load_source
from harness.corpus.sources.source import gives_nothing
from tests.conftest import ROOT
from tests.support import manual


@pytest.mark.parametrize("name", SOURCES)
def test_each_line_of_the_registry_agrees_with_its_module(name):
    entry, source = SOURCES[name], load_source(name)
    readers = [content for content in ("items", "ratings", "verdicts") if getattr(source, content) is not gives_nothing]
    assert readers == list(entry.gives)
    assert entry.published == (source.publication is not None)
    assert entry.splits == (tuple(source.publication.splits) if source.publication else ())


def python(program, folder):
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_config_is_checked_without_loading_pandas():
    program = """
import json, pathlib, sys
from harness.config.loading import check_config
check_config({"name": "t", "corpus": {"ratings": "r.json", "format": "argilla"}}, pathlib.Path("judges.yaml"))
print(json.dumps([name for name in ("pandas", "harness.corpus") if name in sys.modules]))
"""
    assert python(program, ROOT) == []


USE_THE_SOURCE = """
import json, pathlib
from harness.config.loading import read_config
from harness.corpus.load import load_corpus
from harness.init import write_project
from harness.judges import build_judge

write_project([], pathlib.Path("traces.jsonl"))
file = pathlib.Path("judges.yaml")
file.write_text(file.read_text() + "judges: [{name: grader, backend: recorded, path: traces.jsonl, format: trace-log}]")
config = read_config(file)
corpus = load_corpus(config)
found = {
    "format": config.corpus.format,
    "items": corpus.items[["item", "response"]].values.tolist(),
    "ratings": corpus.ratings[["item", "rater", "label"]].values.tolist(),
    "verdicts": [corpus.scale.labels[code] for code in build_judge(config.judges[0], config, corpus).rows["code"]],
}
print(json.dumps(found))
"""


def trace(name, by_person, by_judge):
    scores = [
        {"kind": "llm", "author": "grader", "value": by_judge},
        {"kind": "human", "author": "ann", "value": by_person},
    ]
    return json.dumps({"trace": name, "output": f"Answer {name}", "trace_scores": scores})


def test_the_worked_example_adds_a_source_with_one_file_and_one_line(tmp_path):
    module, line = manual.fences(manual.read(manual.DOCS / "extending.md"), "py")[-2:]
    package = shutil.copytree(ROOT / "harness", tmp_path / "harness")
    (package / "corpus/sources/trace_log.py").write_text(module)
    registry = package / "config/sources.py"
    registry.write_text(registry.read_text().replace('    "demo":', f'    {line}    "demo":'))
    (tmp_path / "traces.jsonl").write_text("\n".join([trace("t1", "pass", "fail"), trace("t2", "fail", "pass")]))
    assert python(USE_THE_SOURCE, tmp_path) == {
        "format": "trace-log",
        "items": [["t1", "Answer t1"], ["t2", "Answer t2"]],
        "ratings": [["t1", "ann", "pass"], ["t2", "ann", "fail"]],
        "verdicts": ["fail", "pass"],
    }
