"""Each walk-through is followed as written, and prints what it quotes."""

import re
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.support import walks
from tests.support.projects import command

SECTIONS = re.split(r"^## ", (ROOT / "docs/walk-throughs.md").read_text(encoding="utf-8"), flags=re.M)[1:]
FILES = (walks.trust, walks.choice, walks.score)


def follow(section, data, run):
    """In the current folder. `run` takes a command's arguments, and gives what it printed."""
    config, sheet, printed, quoted = Path("judges.yaml"), Path("labels.xlsx"), "", 0
    for language, block, quote in re.findall(r"^```(\w+)\n(.*?)^```|^> ([^\n]+)", section, re.S | re.M):
        if language == "yaml":
            config.write_text(block)
        elif language == "sh":
            if sheet.exists():
                walks.fill_in(data, sheet)
                config.write_text(config.read_text().replace("# ratings", "ratings"))
            printed = " ".join(word for line in block.splitlines() for word in run(*line.split()[1:]).split())
        else:
            assert quote in printed
            quoted += 1
    assert quoted > 1


@pytest.mark.parametrize(("section", "files"), list(zip(SECTIONS, FILES, strict=True)), ids=[f.__name__ for f in FILES])
def test_a_walk_through_works_as_written(section, files, data, tmp_path, monkeypatch):
    def run(*arguments):
        result = command(*arguments)
        assert result.exit_code == 0, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    files(data, tmp_path)
    follow(section, data, run)
