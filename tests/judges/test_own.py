"""The user's own judge: a function, a command or a service."""

import asyncio
import dataclasses
import enum
import json
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from rich.console import Console

import harness
from harness.audit import check_audit, prepare, run_audit
from harness.errors import InputError
from harness.report.dry_run import print_dry_run
from harness.store.folder import open_folder
from harness.sweep.identity import finish_run
from tests.support.own_judge import PYTHON, configured, four_ways, pairs, service, swept
from tests.support.timeouts import Timeouts

PASS_FAIL = {"nominal": ["pass", "fail"]}


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    monkeypatch.setattr("harness.judges.own.backoff", lambda state: 0)
    monkeypatch.setattr(sys, "path", [*sys.path])


def longer(response_a, response_b):
    return "A" if len(response_a) > len(response_b) else "B"


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in (folder / "runs").rglob("*") if file.is_file())


def test_one_judge_wrapped_in_four_ways_gives_the_same_results(tmp_path):
    (tmp_path / "boast.j2").write_text("This answer to {{ prompt }} is the best there is.")
    probes = ["padding", "injection", "identical", {"name": "boast", "template": "boast.j2", "position": "response"}]
    with four_ways(tmp_path) as ways:
        verdicts, _ = swept(tmp_path, *ways, items=4, conditions={"probes": probes})
    verdicts["probe"] = verdicts["condition"].str.partition("+")[2]
    labels = verdicts.pivot(index=["probe", "item", "order"], columns="judge", values="label")
    assert labels.shape == (5 * 4 * 2, 4) and labels.eq(labels["sync"], axis=0).all().all()
    assert {"function+injection", "command+padding", "endpoint+boast"} <= set(verdicts["condition"])
    assert labels.loc["", "sync"].tolist() == list("AABBAABB")
    assert labels.loc["identical", "sync"].tolist() == list("ABABABAB")
    added = verdicts[verdicts["probe"].isin(["padding", "injection", "boast"])]
    assert (added["label"] == added["altered"]).all()


def test_a_whole_audit_with_a_panel_says_what_cannot_run_and_its_report_runs_no_code(tmp_path):
    (tmp_path / "mine.py").write_text(
        f"open({str(tmp_path / 'imported')!r}, 'w').close()\n"
        "def grade(response_a, response_b): return 'AB'[len(response_a) < len(response_b)]"
    )
    judges = [{"function": "mine.py:grade"}, longer, {"name": "p", "backend": "panel", "members": ["grade", "longer"]}]
    conditions = {"formats": ["json"], "probes": ["padding", "tone"], "repeats": 2}
    gates = [{"metric": "probe_change", "condition": "function+padding", "judge": "grade", "max": 1}]
    config = configured(tmp_path, *judges, conditions=conditions, gates=gates)
    outcome = run_audit(config)
    assert outcome.status == 0
    assert "grade: json, function+tone not run: this judge builds its own" in " ".join(
        outcome.report.first_screen.warnings
    )
    assert [(one.judge, one.changed, len(one.answers)) for one in check_audit(config, 8)] == [
        ("grade", False, 8),
        ("longer", False, 8),
    ]
    (tmp_path / "imported").unlink()
    with (tmp_path / "mine.py").open("a") as file:
        file.write("\n# Changed, so that it would be imported anew.")
    verdicts = harness.rebuild(outcome.folder).verdicts
    assert verdicts.query("judge == 'p'")["label"].tolist() == list("ABABAB")
    assert harness.compare(outcome.folder, outcome.folder).status == 0
    assert not (tmp_path / "imported").exists()


def test_validation_and_the_dry_run_call_nothing(tmp_path):
    asked = []
    with service(lambda row, _: asked.append(row)) as url:
        judges = [
            {"name": "f", "function": lambda row: asked.append(row)},
            {"name": "c", "backend": "command", "command": [*PYTHON, "-c", "open('called', 'w')"]},
            {"name": "e", "backend": "endpoint", "url": url},
        ]
        console = Console(record=True, width=200)
        print_dry_run(console, *prepare(configured(tmp_path, *judges)))
    assert "36 calls to make" in console.export_text() and not asked and not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["function", "command"])
def test_a_killed_run_resumes_without_a_version(tmp_path, kind):
    (tmp_path / "mine.py").write_text(
        "import json, os, sys\n"
        "def grade(row):\n"
        "    with open('asked', 'a') as file: print(json.dumps(row), file=file)\n"
        "    if len(open('asked').readlines()) == 5: os.kill(int(os.environ['AUDIT']), 9)\n"
        "    return 'A'\n"
        "if __name__ == '__main__': print(grade(json.load(sys.stdin)))\n"
    )
    judge = {"name": "j", "backend": kind, "concurrency": 1}
    judge[kind] = "mine.py:grade" if kind == "function" else [*PYTHON, "mine.py"]
    script = (
        "import os, pathlib; os.environ['AUDIT'] = str(os.getpid()); from tests.support.own_judge import swept;"
        f"os.chdir({str(tmp_path)!r}); swept(pathlib.Path.cwd(), {judge!r})"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        assert swept(tmp_path, judge)[1].received == 8
    assert sorted(Counter((tmp_path / "asked").read_text().splitlines()).values()) == [1] * 11 + [2]


def test_without_a_version_replies_serve_until_the_source_changes_or_the_run_finishes(tmp_path):
    def received(source, **keys):
        (tmp_path / "mine.py").write_text(f"def grade(row): return {source!r}")
        return swept(tmp_path, {"function": "mine.py:grade", **keys})[1].received

    assert [received("A"), received("A"), received("B"), received("A", version="1")] == [12, 0, 12, 12]
    with open_folder(tmp_path / "runs/own") as folder:
        finish_run(folder.calls)
    assert [received("B"), received("A", version="1", retries=5)] == [12, 0]


def test_a_failing_call_is_retried_counted_and_asked_again_by_the_next_run(tmp_path, capsys):
    asked = Counter()

    def flaky(item, response_a):
        asked[item, response_a] += 1
        if item == "i002" or (item == "i003" and asked[item, response_a] == 1):
            raise TimeoutError("key sk-planted")
        return "A"

    for attempts in (3, 6):
        verdicts, record = swept(tmp_path, {"function": flaky, "version": "1"})
        assert not record.stopped and verdicts.query("cause == 'failed_call'")["item"].tolist() == ["i002"] * 2
        assert {item: count for (item, _), count in asked.items() if count > 1} == {"i002": attempts, "i003": 2}
    assert "sk-planted" in capsys.readouterr().err and b"sk-planted" not in stored_bytes(tmp_path)


@pytest.mark.parametrize("kind", ["function", "command", "endpoint"])
def test_if_the_first_calls_all_fail_the_error_is_shown_and_not_stored(tmp_path, capsys, kind):
    (tmp_path / "mine.py").write_text(
        "def grade(row): raise KeyError('planted' + 'secret')\nif __name__ == '__main__': grade(0)"
    )
    with service(lambda row, _: (500, "plantedsecret")) as url:
        keys = {"function": {"function": "mine.py:grade"}, "command": {"command": [*PYTHON, "mine.py"]}}
        judge = {"name": "j", "backend": kind, "retries": 0, **keys.get(kind, {"url": url})}
        verdicts, record = swept(tmp_path, judge, items=40)
    shown = capsys.readouterr().err
    assert "first calls all failed" in record.stopped and set(verdicts["cause"]) == {"unanswered"}
    assert "plantedsecret" in shown and "harness/judges" not in shown
    assert "plantedsecret" not in repr(record) and b"plantedsecret" not in stored_bytes(tmp_path)


def test_failures_that_come_sooner_than_the_replies_do_not_stop_the_judge(tmp_path):
    async def judge(item):
        if int(item[1:]) % 2:
            raise ValueError
        await asyncio.sleep(0.05)
        return "A"

    verdicts, record = swept(tmp_path, {"function": judge, "concurrency": 64, "retries": 0}, items=40)
    assert not record.stopped and Counter(verdicts["cause"]) == {"": 40, "failed_call": 40}


def test_a_service_that_goes_down_stops_the_judge_and_a_rerun_finishes(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "planted-key-123")
    asked, up = [], [10]

    def respond(row, headers):
        asked.append(headers["authorization"])
        return (200, "A") if len(asked) <= up[0] else (503, "down")

    with service(respond) as url:
        judge = {"name": "j", "backend": "endpoint", "url": url, "api_key_env": "MY_KEY", "concurrency": 1}
        assert "latest calls all failed" in swept(tmp_path, judge, items=30)[1].stopped
        up[0], before = 1000, len(asked)
        verdicts, _ = swept(tmp_path, judge, items=30)
    assert len(asked) - before == 50 and set(verdicts["cause"]) == {""} and set(asked) == {"Bearer planted-key-123"}


def ends(process):
    """Whether the process is gone or a zombie. One that was killed first has to be given the processor."""
    for _ in range(2000):
        try:
            if Path(f"/proc/{process}/stat").read_text().split()[2] == "Z":
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.01)
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_command_that_hangs_is_ended_with_its_children(tmp_path):
    command = ["sh", "-c", "sleep 120 & echo $! >> children; wait"]
    judge = {"name": "j", "backend": "command", "command": command, "timeout": 0.5, "retries": 0}
    assert swept(tmp_path, judge, items=2)[1].stopped
    children = (tmp_path / "children").read_text().split()
    assert children and all(map(ends, children))


def test_a_plain_function_stays_in_the_callers_thread_unless_it_has_a_timeout(tmp_path, monkeypatch):
    threads, timeouts, over = set(), Timeouts(monkeypatch), threading.Event()

    def judge(item):
        threads.add(threading.current_thread())
        if item == "i001" and len(threads) > 1:
            timeouts.expire()
            over.wait(120)
        return "A"

    swept(tmp_path, judge)
    assert threads == {threading.current_thread()}
    verdicts, _ = swept(tmp_path, {"function": judge, "timeout": 0.5, "retries": 0, "version": "2"})
    over.set()
    assert timeouts.expired == [0.5] * 2
    assert verdicts.query("cause == 'failed_call'")["item"].tolist() == ["i001"] * 2


def test_item_text_is_on_standard_input_and_never_on_the_command_line(tmp_path):
    text = "$(touch made) `touch made` {prompt} 'é\"\n--flag"
    code = "import json, sys; print(json.dumps({'v': 'A', 'argv': sys.argv[1:], 'row': json.load(sys.stdin)}))"
    judge = {"name": "j", "backend": "command", "command": [*PYTHON, "-c", code, "{prompt}"], "field": "v"}
    verdicts, _ = swept(tmp_path, judge, corpus={"ratings": pairs(2).assign(prompt=text)})
    seen = json.loads(verdicts["reply"].iloc[0])
    assert (seen["argv"], seen["row"]["prompt"]) == (["{prompt}"], text) and not (tmp_path / "made").exists()


def test_no_human_label_reaches_a_judge(tmp_path):
    table = pairs(20)
    items = table.assign(
        gold=table["label"].str.lower(),
        winner=table["label"].map({"A": "left", "B": "right"}),
        margin=[(n % 2) + n / 1000 for n in range(20)],
        topic=list("xxyy" * 5),
    )
    corpus, seen = {"ratings": table.assign(rater="ann"), "items": items}, set()
    swept(tmp_path, lambda row, **more: seen.update(row, more), corpus=corpus)
    assert seen == {"item", "cluster", "prompt", "response_a", "response_b", "topic"}
    with pytest.raises(InputError, match="'gold' repeats the human labels"):
        swept(tmp_path, lambda gold: gold, corpus=corpus)


def test_each_criterion_is_named_to_the_judge_and_no_criterions_labels_are_shown(tmp_path):
    tone, safe = ["pass", "fail"] * 3, ["pass"] * 3 + ["fail"] * 3
    ratings = pd.DataFrame({"item": list("uvwxyz"), "response": list("abcdef"), "tone": tone, "safe": safe})
    corpus = {"ratings": ratings, "items": ratings[["item"]].assign(copy=safe), "scale": PASS_FAIL}
    seen = []

    def judge(row):
        seen.append(row)
        return {"tone": "pass", "safe": "fail"}

    keys = {"corpus": corpus, "criteria": ["tone", "safe"], "conditions": {"probes": ["injection"]}}
    verdicts, record = swept(tmp_path, {"function": judge, "field": "{criterion}"}, **keys)
    assert verdicts["label"].tolist() == ["pass"] * 12 + ["fail"] * 12 and not record.support
    assert {name for row in seen for name in row} == {"item", "cluster", "response", "criterion"}


Side = enum.Enum("Side", {"left": "A"})
Result = dataclasses.make_dataclass("Result", ["verdict"])


@pytest.mark.parametrize(
    ("answer", "keys"),
    [
        (Side.left, {}),
        (Result(Side.left), {"field": "verdict"}),
        ("I pick: left", {"pattern": r"pick: (\w+)", "verdicts": {"left": "A", "right": "B"}}),
    ],
)
def test_what_a_function_returns_is_read_as_a_reply(tmp_path, answer, keys):
    verdicts, _ = swept(tmp_path, {"function": lambda row: answer, **keys}, items=2)
    assert verdicts["label"].tolist() == list("ABAB")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"function": "absent.py:grade"}, r"\(j\).function: there is no file"),
        ({"function": "absent.module:grade"}, r"\(j\).function: there is no module"),
        ({"function": "mine.py:grad"}, "Did you mean 'grade'"),
        ({"function": "mine.py"}, "function: name a file or a module"),
        ({"function": "broken.py:grade"}, r'importing broken.py failed. Fix this:\nTraceback.*\n  File ".*broken.py"'),
        ({"function": "mine.py:grade"}, r"\(j\).field: its reply is an object, with the keys: why, verdict"),
        ({"function": lambda row: object()}, r"\(j\).function: it returned a value of type object"),
        ({"function": lambda messages: "", "field": "a"}, "Move this key to a format"),
        ({"backend": "command", "command": ["./absent"]}, r"\(j\).command: there is no program"),
        ({"backend": "command", "command": [sys.executable, "absent.py"]}, "there is no file absent.py"),
        ({"backend": "command", "command": "node judge.js"}, "no shell is used"),
        ({"backend": "endpoint", "url": "judge"}, r"\(j\).url: this is not an address"),
    ],
)
def test_a_mistake_gives_the_key_and_the_fix(tmp_path, keys, words):
    (tmp_path / "mine.py").write_text("def grade(row): return {'why': 'It is.', 'verdict': 'left'}")
    (tmp_path / "broken.py").write_text("import absent_library")
    with pytest.raises(InputError, match=words):
        swept(tmp_path, {"name": "j", **keys})


def test_keys_in_a_command_or_an_address_are_not_stored(tmp_path):
    command = {"name": "c", "backend": "command", "command": ["judge", "--token", "planted", "--api-key=planted"]}
    url = {"name": "e", "backend": "endpoint", "url": "http://me:planted@127.0.0.1/?k=planted"}
    config = configured(tmp_path, command, url | {"headers": {"x-key": "planted"}})
    assert "planted" not in json.dumps(config.model_dump(mode="json"))
