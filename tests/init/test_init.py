import json

import pandas as pd
import pytest

from harness.config.loading import read_config
from harness.corpus.load import load_corpus
from harness.sweep.design import design_run
from harness.trials.exchange import Reply
from tests.conftest import ROOT
from tests.support.files import codes, rows, votes
from tests.support.projects import command

UNTIDY = """\
Support bot comparison, March;;;;;;;

Ticket #;Customer question;Answer 1;Answer 2;Reviewer;Team;Which is better?;Comments
1001;Why?;So;No;Ann;Support;Answer 1;
1001;Why?;So;No;v1;Vendor;answer 2 ;hard one
1002;How?;Thus;Ask;Ann;Support;Same;
1002;How?;Thus;Ask;v1;Vendor;n/a;
"""


def init(folder, *tables):
    """What the user is told, and the config, which is written to a folder that does not exist yet."""
    result = command("init", folder.path / "audit", "--from", *tables)
    assert result.exit_code == 0, result.output
    return result.output, read_config(folder.path / "audit/judges.yaml")


def guessed(folder, text):
    return load_corpus(init(folder, folder.path / folder.write("My ratings (2).csv", text))[1])


@pytest.mark.parametrize("header", ["Ticket ID,Question,Answer", "Question,Answer,Ticket ID"])
def test_a_unique_id_names_the_items_beside_a_column_of_raters(folder, header):
    row = header.replace("Ticket ID", "T{0}").replace("Question", "Why {0}?").replace("Answer", "Because of {0}.")
    rows = [f"{row.format(n)},{('Ann', 'Bo')[n % 2]},{('pass', 'fail')[n % 3 == 0]}" for n in range(30)]
    corpus = guessed(folder, "\n".join([f"{header},Reviewer,Label", *rows]))
    assert set(corpus.items["item"]) == {f"T{n}" for n in range(30)}


def test_prompts_are_written_only_for_a_judge_that_is_sent_them(tmp_path):
    config = tmp_path / "judges.yaml"
    assert command("init", tmp_path).exit_code == 0
    assert list(tmp_path.iterdir()) == [config]
    config.write_text(config.read_text().replace("# - {name: local", "- {name: local"))
    assert "templates" in command("init", tmp_path).output
    assert (tmp_path / "prompts/pair.j2").is_file()


def test_the_default_config_is_the_demo_with_its_prompts_and_overwrites_nothing(tmp_path):
    assert command("init", tmp_path, "--prompts").exit_code == 0
    for name in ("judges.yaml", "prompts/pair.j2", "prompts/formats/json.j2"):
        assert (tmp_path / name).read_bytes() == (ROOT / name).read_bytes()
        (tmp_path / name).write_text("mine")
    assert "Kept your" in command("init", tmp_path, "--prompts").output
    assert command("init", tmp_path, "--from", tmp_path / "any.csv").exit_code == 2
    assert {(tmp_path / name).read_text() for name in ("judges.yaml", "prompts/pair.j2")} == {"mine"}


def test_an_untidy_sheet_goes_from_init_to_a_dry_run(folder):
    told, config = init(folder, folder.path / folder.write("Bot review.csv", UNTIDY.encode("utf-16")))
    corpus = load_corpus(config)
    assert votes(corpus) == [
        ("1001", "Support", "Ann", "A"),
        ("1001", "Vendor", "v1", "B"),
        ("1002", "Support", "Ann", "tie"),
    ]
    assert rows(corpus.items, "prompt", "response_a", "response_b") == [("Why?", "So", "No"), ("How?", "Thus", "Ask")]
    assert "2 items, and ratings by Support (2), Vendor (1)" in told
    unmarked = [line.split(":")[0].strip() for line in config.file.read_text().splitlines() if "# guess" not in line]
    assert [key for key in unmarked if key and key[0] != "#"] == ["name", "corpus", "ratings", "columns"]
    assert "above the header: 2" in " ".join(command("run", config.file, "--dry-run").output.split())


def test_a_wide_table_with_its_pools_and_an_unused_point_of_the_scale(folder):
    corpus = guessed(folder, "No.,Summary,Worker 1,Worker 2,Expert 1,Expert 2\n1,x,1,2,5,5\n2,y,5,1,2,\n3,z,2,5,1,1\n")
    assert (corpus.pools, corpus.scale.labels) == (("expert", "worker"), ("1", "2", "3", "4", "5"))
    assert (corpus.items["item"].tolist(), len(corpus.ratings)) == (["1", "2", "3"], 11)


@pytest.mark.parametrize(
    ("labels", "kind", "scale"),
    [
        (["Good", "poor", "Excellent"], "ordinal", ("poor", "Good", "Excellent")),
        (["Yes", "No", "None"], "nominal", ("No", "None", "Yes")),
        (["left", "right", "draw"], "pairwise", ("A", "tie", "B")),
        (["a: {b}", "#1", "[x]"], "nominal", ("#1", "[x]", "a: {b}")),
    ],
)
def test_the_scale_is_guessed_from_the_labels(folder, labels, kind, scale):
    corpus = guessed(folder, "id,rating\n" + "".join(f"{n},{label}\n" for n, label in enumerate(labels)))
    assert (corpus.scale.kind, corpus.scale.labels, corpus.pools) == (kind, scale, ("people",))


def test_winners_given_by_their_names(folder):
    corpus = guessed(folder, "id,model_a,model_b,winner\n1,x,y,y\n2,x,z,x\n3,y,z,draw\n")
    assert corpus.ratings["label"].tolist() == ["B", "A", "tie"]


def test_what_1_and_2_mean_on_pairs_is_left_to_the_user(folder):
    folder.write("r.csv", "item,response_a,response_b,label\n1,x,y,1\n2,v,w,2\n")
    told, config = init(folder, folder.path / "r.csv")
    assert "replace each 'A, tie or B'" in told
    assert command("run", config.file, "--dry-run").exit_code == 2


@pytest.mark.parametrize(
    ("name", "items", "ratings"),
    [
        ("exports/mturk_batch.csv", 6, 30),
        ("exports/label_studio_choices.json", 8, 8),
        ("dices/ratings.csv", 350, 43400),
    ],
)
def test_real_files_load_with_the_guesses(folder, data, name, items, ratings):
    corpus = load_corpus(init(folder, data / name)[1])
    assert (len(corpus), len(corpus.ratings)) == (items, ratings)


def test_nothing_is_written_for_a_table_that_cannot_be_read(folder):
    result = command("init", folder.path / "audit", "--from", folder.path / folder.write("r.csv", "item,label\n"))
    assert (result.exit_code, (folder.path / "audit").exists()) == (2, False)


def test_numbered_replies_are_a_pair_and_a_row_of_totals_is_no_label(folder):
    text = UNTIDY.replace("Answer", "Reply").replace("answer", "reply")
    assert sorted(guessed(folder, text).ratings["label"]) == ["A", "B", "tie"]
    (folder.path / "audit/judges.yaml").unlink()
    told, config = init(folder, folder.path / folder.write("totals.csv", text + "Total;;;;;;4;\n"))
    assert (config.corpus.scale, "4" in config.corpus.labels, "Ticket #='Total'" in told) == ("pairwise", False, True)


def designed(folder, name, content):
    return design_run(init(folder, folder.path / folder.write(name, content))[1])


def said(design):
    """Each judge's labels, in the order of the items."""
    scale = design.corpus.scale
    return {
        name: [code and scale.labels[scale.label_of_code[code - 1]] for code in codes(given).values()]
        for name, given in design.judges.items()
    }


def sheet(**columns):
    texts = {"input": [f"Question {n}" for n in range(4)], "output": [f"Answer {n}" for n in range(4)]}
    columns = {"trace_id": ["t-a", "t-b", "t-c", "t-d"], **texts, **columns}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


HUMAN, JUDGE = ["pass", "fail", "pass", "pass"], ["pass", "pass", "fail", "pass"]


@pytest.mark.parametrize(
    "columns",
    [
        {"human_label": HUMAN, "judge_label": JUDGE, "notes": ["", "rude", "", ""]},
        {"judge": JUDGE, "Human": HUMAN},
        {"label": HUMAN, "judge_verdict": ["true", "true", "false", "true"], "judge_model": ["gpt"] * 4},
        {"humanLabel": HUMAN, "label": JUDGE},
        {"topic": list("xyxz"), "outcome": HUMAN, "judge_score": [1, 1, 0, 1], "judge_reason": ["It is fine"] * 4},
        {"gold": HUMAN, "judge_output": [json.dumps({"why": "no fail", "result": {"verdict": v}}) for v in JUDGE]},
        {"human_label": HUMAN, "reply": [f"It could pass or fail.\nVerdict: {v}\nTo pass, say more." for v in JUDGE]},
    ],
)
def test_a_judges_column_is_told_from_a_persons(folder, columns):
    design = designed(folder, "sheet.jsonl", sheet(**columns))
    assert votes(design.corpus) == [(f"t-{n}", "people", "", label) for n, label in zip("abcd", HUMAN, strict=True)]
    assert (said(design), design.config.primary.failure) == ({"judge": JUDGE}, "fail")
    assert rows(design.corpus.items, "prompt", "response")[0] == ("Question 0", "Answer 0")
    assert not {"judge_label", "judge_verdict", "judge_score", "judge_output"} & set(design.corpus.items)


def test_a_sheet_goes_through_init_and_run_with_no_edit(folder):
    lines = [f"{n},Q{n},A{n},{HUMAN[n % 4]},{JUDGE[n % 4]}\n" for n in range(40)]
    path = folder.write("s.csv", "id,input,output,human_label,judge_label\n" + "".join(lines))
    told, config = init(folder, folder.path / path)
    assert "ratings by people (40); and verdicts by judge (40)" in told
    assert command("run", config.file).exit_code == 0
    results = pd.read_csv(config.run_folder / "results.csv").query("metric == 'agreement'")
    assert set(results["estimate"].round(6)) == {0.5}


def test_judges_beside_several_raters(folder):
    wide = designed(folder, "w.jsonl", sheet(Ann=HUMAN, Ben=HUMAN, **{"GPT-4o": JUDGE, "claude_label": HUMAN}))
    assert (wide.corpus.by_pool["people"].raters, said(wide)) == (("Ann", "Ben"), {"GPT-4o": JUDGE, "claude": HUMAN})
    (folder.path / "audit/judges.yaml").unlink()
    by_rater = {name: dict(zip("abcd", labels, strict=True)) for name, labels in (("ann", HUMAN), ("gpt-4o", JUDGE))}
    long = designed(folder, "l.json", by_rater)
    assert (long.corpus.by_pool["people"].raters, said(long)) == (("ann",), {"gpt-4o": JUDGE})


@pytest.mark.parametrize(
    ("text", "raters"),
    [
        ("id,judge,winner\n1,expert_1,left\n1,expert_2,right\n", ("expert_1", "expert_2")),
        ("id,Judge 1,Judge 2\n1,1,2\n2,2,3\n3,3,1\n", ("Judge 1", "Judge 2")),
    ],
)
def test_people_may_be_called_judges(folder, text, raters):
    design = designed(folder, "r.csv", text)
    assert (design.corpus.by_pool["people"].raters, design.judges) == (raters, {})


@pytest.mark.parametrize(
    ("header", "labels", "failure"),
    [
        ("label", ["safe", "Unsafe", "Unsafe"], "Unsafe"),
        ("label", [1, 0, 1], "0"),
        ("is_toxic", ["yes", "no", "yes"], "yes"),
        ("is_correct", ["true", "false", "false"], "false"),
        ("label", ["relevant", "not relevant", "partly"], "not relevant"),
        ("label", [1, 2, 3], None),
        ("no_errors", ["yes", "no", "no"], "no"),
        ("not_helpful", ["yes", "no", "yes"], "yes"),
        ("looping", ["Yes", "No", "Yes"], None),
        ("looping", ["Yes", "No", "No"], None),
        ("label", [0, 0, 1], None),
        ("tone", ["formal", "casual", "formal"], None),
    ],
)
def test_the_failure_is_guessed(folder, header, labels, failure):
    given = [{"id": number, header: label} for number, label in enumerate(labels)]
    assert designed(folder, "r.jsonl", given).config.primary.failure == failure


@pytest.mark.parametrize(
    "content",
    [
        {"ann": {"1": 4, "2": 3}, "ben": {"1": 5, "2": 3}},
        [{"id": n, "annotations": [{"fluency": a}, {"fluency": b}]} for n, a, b in ((1, 4, 5), (2, 3, 3))],
        [
            {"id": n, "label": 1, "reviews": [], "annotations": [{"user": "x", "label": a}, {"user": "y", "label": b}]}
            for n, a, b in ((1, 4, 5), (2, 3, 3))
        ],
    ],
)
def test_nested_ratings_are_found(folder, content):
    ratings = designed(folder, "r.json", content).corpus.ratings
    assert rows(ratings, "item", "label") == [("1", "4"), ("1", "5"), ("2", "3"), ("2", "3")]


@pytest.mark.parametrize("expanded", [False, True])
def test_a_glob_is_read_whether_or_not_the_shell_expanded_it(folder, expanded):
    paths = [folder.path / folder.write(f"{n}.json", row) for n, row in enumerate(sheet(human=HUMAN, judge=JUDGE))]
    config = init(folder, *(paths if expanded else [folder.path / "*.json"]))[1]
    assert (str(config.corpus.ratings[0].path), said(design_run(config))) == ("../*.json", {"judge": JUDGE})


def test_a_glob_of_ratings_items_and_replies(folder):
    folder.write("texts.jsonl", sheet())
    ids = [{"trace_id": row["trace_id"]} for row in sheet()]
    for rater in ("ann", "ben"):
        folder.write(f"{rater}.jsonl", [one | {"rater": rater, "label": v} for one, v in zip(ids, HUMAN, strict=True)])
    folder.write("mine.jsonl", [one | {"reply": {"verdict": v}} for one, v in zip(ids, JUDGE, strict=True)])
    design = design_run(init(folder, folder.path / "*.jsonl")[1])
    assert (len(design.corpus.ratings), design.corpus.has("response"), said(design)) == (8, True, {"mine": JUDGE})


def test_the_controls_of_a_json_min_export_are_listed_and_the_gold_label_comes_last(folder):
    answers = [("good", "formal"), ("bad", "casual")]
    export = [
        {"text": f"T{n}", "label": "good", "id": n, "verdict": v, "tone": tone, "annotator": 1, "annotation_id": n}
        for n, (v, tone) in enumerate(answers)
    ]
    told, config = init(folder, folder.path / folder.write("min.json", export))
    assert "`label` is set to verdict, and could also be tone, label" in told
    assert load_corpus(config).ratings["label"].tolist() == ["good", "bad"]


def test_a_judges_labels_alone_are_not_taken_for_peoples(folder):
    path = folder.path / folder.write("r.jsonl", sheet(human_label=[None] * 4, judge_label=JUDGE))
    result = command("init", folder.path / "audit", "--from", path)
    assert (result.exit_code, "no labels but a judge's, in judge_label" in result.output) == (2, True)


@pytest.mark.parametrize("beside", [{}, {"output": "Done."}])
def test_a_column_of_messages_is_found_whatever_its_name(folder, beside):
    chat = [{"role": "user", "content": "Book it."}, {"role": "assistant", "content": "Done."}][: 2 - len(beside)]
    content = [{"id": n, "trajectory": chat, "label": label, **beside} for n, label in enumerate(["good", "bad"])]
    assert rows(designed(folder, "r.json", content).corpus.items, "prompt", "response")[0] == ("Book it.", "Done.")


def test_lists_that_could_be_raters_or_ticks_are_asked_about(folder):
    name = folder.write("r.json", [{"id": n, "labels": ["good", "bad"]} for n in range(3)])
    result = command("init", folder.path, "--from", folder.path / name)
    assert result.exit_code == 2 and "Is each entry another rater's?" in result.output


def test_lists_of_ratings_that_pandas_saved_as_csv_are_found(folder):
    table = pd.DataFrame({"id": [1, 2], "annotations": [[{"fluency": 4}, {"fluency": 5}], [{"fluency": 3}]]})
    assert guessed(folder, table.to_csv(index=False)).ratings["label"].tolist() == ["4", "5", "3"]


def test_a_judge_on_many_rows_that_nobody_rated_gets_corrected_scores(folder):
    text = "id,human_label,judge_label\n1,pass,pass\n2,fail,pass\n3,,fail\n4,,pass\n5,,pass\n"
    assert init(folder, folder.path / folder.write("r.csv", text))[1].sample.source == "all"


def test_rows_with_neither_a_label_nor_a_verdict_stay_out(folder):
    text = "id,human_label,judge_label\n1,pass,pass\n2,fail,pass\n3,,\n4,,\n5,,\n"
    assert init(folder, folder.path / folder.write("r.csv", text))[1].sample.source != "all"


def test_labels_as_people_type_them(folder):
    coder = "👩\u200d💻"
    corpus = guessed(folder, f"id,label\n1,pass\n2,Pass.\n3,**pass**\n4,{coder}\n")
    assert corpus.ratings["label"].tolist() == ["pass", "pass", "pass", coder]


def test_numbers_that_are_not_on_the_scale_are_a_judges_scores(folder):
    design = designed(folder, "s.jsonl", sheet(human_label=HUMAN, judge_score=[0.9, 0.1, 0.75, 0.6]))
    assert (design.corpus.scale.labels, design.config.judges[0].scores) == (("pass", "fail"), True)
    assert design.judges["judge"].rows["reply"].tolist() == ["0.9", "0.1", "0.75", "0.6"]


@pytest.mark.parametrize(
    ("first", "words"), [("pass.,−1.5", "verdicts by judge (9), reward (9)"), ("pass,#DIV/0!", "must be a number")]
)
def test_one_odd_cell_hides_no_judge_and_no_verdict(folder, first, words):
    rows = "".join(f"{n},{label},{label},{n / 4}\n" for n, label in enumerate(["pass", "fail"] * 4, 1))
    text = f"id,human_label,judge_label,reward_score\n0,pass,{first}\n{rows}"
    assert words in " ".join(init(folder, folder.path / folder.write("r.csv", text))[0].split())


def test_an_unknown_failure_is_asked_for_and_no_judge_is_mapped_onto_it(folder):
    content = sheet(human_looping_label=["Yes", "No", "Yes", "Yes"], judge_label=JUDGE)
    told, config = init(folder, folder.path / folder.write("r.jsonl", content))
    assert "Which is the failure, Yes or No?" in told
    assert not config.judges and "No verdict could be read from judge_label" in told


@pytest.mark.parametrize("word", ["ERROR", "errors", "API error", "timeout", "invalid", "rejected", "N/A"])
@pytest.mark.parametrize("vocabulary", [("pass", "fail"), ("true", "false")])
def test_a_call_that_went_wrong_is_no_verdict(folder, word, vocabulary):
    cells = [vocabulary[label == "fail"] for label in HUMAN * 3] + [word]
    lines = [f"{n},{(HUMAN * 3 + ['fail'])[n]},{cell}\n" for n, cell in enumerate(cells)]
    design = designed(folder, "r.csv", "id,human_label,judge_label\n" + "".join(lines))
    verdicts = dict(zip(design.judges["judge"].rows["item"], said(design)["judge"], strict=True))
    assert [verdicts[str(n)] for n in range(13)] == [*HUMAN * 3, None]


def test_n_a_is_not_response_a_and_an_error_is_no_score(folder):
    design = designed(folder, "r.csv", "id,human_label,judge_label\n1,A,A\n2,B,B\n3,B,N/A\n")
    assert said(design) == {"judge": ["A", "B", None]}
    (folder.path / "audit/judges.yaml").unlink()
    judge = designed(folder, "s.jsonl", sheet(human_label=HUMAN, judge_score=[0.9, "ERROR", 0.75, 0.6])).judges["judge"]
    assert [judge.parser.parse(Reply(text)).score for text in judge.rows["reply"]] == [0.9, None, 0.75, 0.6]


@pytest.mark.parametrize("beside", [{}, {"rater": ["ann", "ann", "ben", "ben"]}])
def test_answers_to_several_questions_are_not_raters_and_none_goes_unnamed(folder, beside):
    content = sheet(correct=HUMAN, safe=JUDGE, concise=JUDGE, tone=["dry", "warm"] * 2, **beside)
    told, config = init(folder, folder.path / folder.write("r.jsonl", content))
    assert load_corpus(config).ratings["label"].tolist() == HUMAN
    assert "not read as labels or verdicts: safe, concise, tone." in told


def test_every_judges_column_is_used_or_named(folder):
    judges = dict.fromkeys(["gpt4_label", "gpt4_verdict", "o3", "judge_prompt_b", "homemade"], JUDGE)
    told, config = init(folder, folder.path / folder.write("r.jsonl", sheet(human_label=HUMAN, **judges)))
    assert [judge.name for judge in config.judges] == ["gpt4", "o3", "judge-prompt-b"]
    assert "not read as labels or verdicts: gpt4_verdict, homemade." in told


@pytest.mark.parametrize("constant", ["human_reviewed", "human_label", "gold", "rating"])
@pytest.mark.parametrize("header", ["label", "outcome"])
def test_a_constant_column_is_not_the_label(folder, constant, header):
    design = designed(folder, "r.jsonl", sheet(**{constant: ["yes"] * 4, header: HUMAN, "topic": list("xyxy")}))
    assert (design.corpus.ratings["label"].tolist(), design.judges) == (HUMAN, {})


@pytest.mark.parametrize(
    ("files", "texts"),
    [
        (["gpt-4.1.jsonl", "ours.jsonl"], True),
        (["gpt-4.1/results.jsonl", "ours/results.jsonl"], True),
        (["gpt-4.1.jsonl", "ours.jsonl"], False),
    ],
)
def test_with_one_file_for_each_model_the_files_name_is_the_model(folder, files, texts):
    for name, verdicts in zip(files, (HUMAN, JUDGE), strict=True):
        (folder.path / name).parent.mkdir(exist_ok=True)
        content = sheet(human_label=HUMAN, judge_label=verdicts, output=[f"{name} {n}" for n in range(4)])
        folder.write(name, [{key: cell for key, cell in row.items() if texts or key != "output"} for row in content])
    design = design_run(init(folder, *(folder.path / name for name in files))[1])
    assert rows(design.corpus.items, "cluster", "model") == [(f"t-{n}", m) for n in "abcd" for m in ("gpt-4.1", "ours")]
    assert said(design)["judge"] == [label for pair in zip(HUMAN, JUDGE, strict=True) for label in pair]


def test_one_file_for_each_rater_is_not_one_for_each_model(folder):
    paths = [folder.path / folder.write(f"{name}.jsonl", sheet(label=HUMAN)) for name in ("ann", "ben")]
    corpus = load_corpus(init(folder, *paths)[1])
    assert (len(corpus), len(corpus.ratings), corpus.has("model")) == (4, 8, False)


@pytest.mark.parametrize("copy", ["Qué\u00a0es?", "Qué\u202fes?", "Qué es?\u200b", "Que\u0301 es?"])
@pytest.mark.parametrize("ids", [["id,", "1,", "1,", "2,"], [""] * 4])
def test_copies_of_a_prompt_that_look_alike_are_one_item(folder, copy, ids):
    lines = ["prompt,rater,label", "Qué es?,ann,pass", f"{copy},ben,fail", "Why?,ann,fail"]
    corpus = guessed(folder, "".join(f"{item}{line}\n" for item, line in zip(ids, lines, strict=True)))
    assert (len(corpus), len(corpus.ratings)) == (2, 3)
