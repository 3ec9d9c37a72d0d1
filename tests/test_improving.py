"""The walk-through in docs/improving.md is followed as written, and prints what it quotes."""

import re
from pathlib import Path

from tests.conftest import ROOT
from tests.support.projects import command
from tests.support.server import ChatServer
from tests.support.tickets import stand_in, tickets

PAGE = (ROOT / "docs/improving.md").read_text(encoding="utf-8")
WALK_THROUGH = PAGE.partition("## A walk-through")[2].partition("\n## ")[0]
STEP = re.compile(r"^```(\w+)\n(.*?)^```|((?:^> [^\n]+\n)+)", re.S | re.M)


def test_three_edits_and_a_final_test_work_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tickets().to_csv("tickets.csv", index=False)
    arguments, printed, runs = [], None, 0
    with ChatServer(stand_in) as server:
        for language, block, quote in STEP.findall(WALK_THROUGH):
            if language == "yaml":
                Path("judges.yaml").write_text(block.replace("http://localhost:8000/v1", server.url))
            elif language == "jinja":
                Path("prompt.j2").write_text(block)
                printed = None
            elif language == "sh":
                arguments, printed = block.split()[1:], None
            else:
                if printed is None:
                    result = command(*arguments)
                    assert result.exit_code == 0, result.output
                    printed, runs = " ".join(result.output.split()), runs + 1
                assert " ".join(quote.replace("> ", "").split()) in printed
    assert runs == 5
