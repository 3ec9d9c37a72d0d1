import pytest

from harness.report.replacing import replacing
from tests.support.projects import command, write_project

QUEUE = "rank,item,worth,reason,ratings crowd,verdict j,prompt,response_a,response_b\r\n1,i,1,,,,,,\r\n"


def write(folder, files):
    with replacing(folder, "report", ["review.csv", "tables/*.csv"]) as draft:
        (draft / "tables").mkdir()
        for name, text in files.items():
            (draft / name).write_text(text, newline="")


def held(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and not file.name.startswith("."))
    return {("kept/" if "kept" in file.parts else "") + file.name: file.read_bytes().decode() for file in files}


def test_a_filled_in_review_sheet_stays_through_reruns_and_reports(tmp_path):
    config, sheet = write_project(tmp_path), tmp_path / "runs/t/review.csv"
    command("run", config)
    queue = sheet.read_bytes()
    sheet.write_bytes(queue + b"my notes")
    assert "review.new.csv" in command("run", config).output
    assert (sheet.read_bytes(), sheet.with_suffix(".new.csv").read_bytes()) == (queue + b"my notes", queue)
    assert not (sheet.parent / "kept").exists()


def test_edited_files_are_kept_and_stale_ones_go_and_the_users_own_are_left(tmp_path):
    write(tmp_path, {"summary.md": "1", "review.csv": "1", "tables/stale.csv": "1", "tables/edited.csv": "1"})
    for name in ("summary.md", "review.csv", "tables/edited.csv", "tables/own.csv"):
        (tmp_path / name).write_text("mine")
    for turn in "23":
        write(tmp_path, {"summary.md": turn, "review.csv": turn})
    mine = dict.fromkeys(("kept/summary.md", "review.csv", "kept/edited.csv", "own.csv"), "mine")
    assert held(tmp_path) == mine | {"summary.md": "3", "review.new.csv": "3"}
    (tmp_path / "review.csv").unlink()
    write(tmp_path, {"review.csv": "4"})
    assert [(file.name, file.read_text()) for file in tmp_path.glob("review*")] == [("review.csv", "4")]


@pytest.mark.parametrize(
    ("sheet", "place"), [(QUEUE, "kept/review.csv"), (QUEUE.replace("\r", ",notes\r"), "review.csv")]
)
def test_nothing_is_lost_from_a_folder_that_has_no_record(tmp_path, sheet, place):
    (tmp_path / "review.csv").write_text(sheet, newline="")
    write(tmp_path, {"review.csv": "new"})
    assert held(tmp_path)[place] == sheet and "new" in held(tmp_path).values()


def test_after_a_failure_no_earlier_file_can_pass_for_new(tmp_path):
    write(tmp_path, {"report.html": "not redacted"})
    with pytest.raises(OSError):
        write(tmp_path, {"summary.md": "half", "no/such/folder": ""})
    assert held(tmp_path) == {}
