import pandas as pd
import pytest

from harness.config.loading import check_config
from harness.sweep.design import design_runs
from tests.support.files import FIVE, codes, refused, rows

ITEMS = {"item": ["1", "2"], "prompt": ["Why?", "Café?"], "model_a": "x", "model_b": "y"}
CORPUS = {"ratings": pd.DataFrame(ITEMS | {"pool": "p", "label": "A"})}


@pytest.fixture
def read(folder):
    return lambda text, corpus=CORPUS, **settings: folder.judge(corpus, folder.write("v.csv", text), **settings)


def test_a_label_is_as_shown_and_an_empty_one_is_unusable(read):
    given = read("Item;Order;Label\n1.0;ab;a\n1;BA ;A\n2;ab;Tie\n2;ba;\n")
    assert codes(given) == {("1", "ab"): 2, ("1", "ba"): 2, ("2", "ab"): 3, ("2", "ba"): None}


@pytest.mark.parametrize(
    "text",
    [
        "item,model_a,model_b,label\n1,x,y,A\n1,Y,X,B\n",
        "item,model_a,model_b,order,label\n1,x,y,ab,A\n1,y,x,ba,B\n",
        "item,model_a,model_b,order,label\n1,x,y,ab,A\n1,x,y,ba,B\n",
        "item,model_a,model_b,order,label\n1,y,x,ba,A\n1,y,x,ab,B\n",
        "prompt,model_a,model_b,label\nWhy?,x,y,A\nWhy? ,y,x,B\n",
    ],
)
def test_each_way_to_say_that_the_sides_were_swapped(read, text):
    assert codes(read(text)) == {("1", "ab"): 2, ("1", "ba"): 4}


def test_a_prompt_matches_however_its_accents_are_stored(read):
    assert codes(read("prompt,label\nCafe\u0301?,B\n")) == {("2", "ab"): 4}


def test_a_final_verdict_turns_with_its_sides(read):
    given = read("item,model_a,model_b,reply\n1,x,y,[[A]]\n2,y,x,[[A]]\n", orders="combined")
    assert codes(given) == {("1", "combined"): 2, ("2", "combined"): 4}


def test_verdicts_keep_the_ids_and_sides_of_pairs_that_were_merged(read):
    sides = {"model_a": ["y", "x"], "model_b": ["x", "y"], "response_a": ["Y", "X"], "response_b": ["X", "Y"]}
    mirrored = {"ratings": pd.DataFrame({"item": ["1", "2"], "prompt": "Q", "pool": "p", "label": "A", **sides})}
    assert codes(read("item,label\n1,A\n2,B\n", mirrored)) == {("2", "ba"): 2, ("2", "ab"): 4}
    assert codes(read("item,label\n1,A\n", mirrored, orders="combined")) == {("2", "combined"): 4}


def test_raw_replies_are_read_by_convention_or_by_the_users_markers(read):
    text = "item,reply\n1,Not [[A]]. Final: [[B]]\n2,The FIRST wins\n"
    assert codes(read(text)) == {("1", "ab"): 4, ("2", "ab"): None}
    assert codes(read(text, verdicts={"FIRST": "a", "SECOND": "b"})) == {("1", "ab"): None, ("2", "ab"): 2}


@pytest.mark.parametrize(("column", "key"), [("label", "labels"), ("reply", "verdicts")])
def test_a_2_is_read_only_once_its_meaning_is_given(read, column, key):
    text = f"item,{column}\n1,1\n2,2\n"
    with refused("v.csv", "row 3", f"\n  {key}: {{1: ", "codes: five_point"):
        read(text)
    assert codes(read(text, **{key: {1: "A", 2: "B"}})) == {("1", "ab"): 2, ("2", "ab"): 4}
    assert codes(read(text, codes="five_point")) == {("1", "ab"): 1, ("2", "ab"): 2}


def test_replies_that_reach_4_or_5_are_the_five_codes(read):
    assert codes(read('item,reply\n1,"{""p"": ""2""}"\n2,5\n')) == {("1", "ab"): 2, ("2", "ab"): 5}


@pytest.mark.parametrize("text", ['item,reply\n1,"{""p"": ""2""}"\n', "item,format,reply\n1,Token,2\n"])
def test_a_2_in_one_of_our_own_formats_is_our_code(read, text):
    assert codes(read(text)) == {("1", "ab"): 2}


def test_scores_on_an_ordinal_scale(read):
    corpus = {"ratings": pd.DataFrame({"item": [1, 2], "pool": "p", "label": 3}), "scale": FIVE}
    assert codes(read("item,label,reply\n1,4.0,\n2,,Rating: [[2]]\n", corpus)) == {("1", "ab"): 4, ("2", "ab"): 2}


def test_formats_and_repeats_are_kept_apart(read):
    given = read("item,format,repeat,label\n1,JSON,1,A\n1,json,2,B\n1,,1,A\n")
    assert rows(given.rows, "condition", "repeat", "code") == [("json", 0, 1), ("json", 1, 3), ("recorded", 0, 1)]


def test_rows_of_other_judges_and_of_no_item_are_counted(read):
    given = read("item,judge,label\n1,J,A\n1,other,B\n002,j,B\n")
    assert codes(given) == {("1", "ab"): 2}
    assert given.accounts[0].left_out == {"another judge": 1, "matched no item": 1}


@pytest.mark.parametrize(
    ("text", "settings", "words"),
    [
        ("item,label\n01,A\n", {}, ["no row matches", "row 2", "'01' and '1'", "columns: {item: YOUR_COLUMN}"]),
        ("id,label\n1,A\n", {}, ["no column 'item'", "columns: {item: id}"]),
        ("item,verdict\n1,A\n", {}, ["columns: {label: verdict}", "`reply`"]),
        ("item,label\n1,Answer 2\n", {}, ["row 2", "labels: {Answer 2: B}", "the judge 'j'"]),
        ("item,label\n1,A\n2,A\n1,B\n", {}, ["item '1' in order ab", "row 2", "row 4"]),
        ("item,order,label\n1,2,A\n", {}, ["row 2", "ab, or ba"]),
        ("item,order,label\n1,ba,A\n", {"orders": "combined"}, ["Remove `orders: combined`"]),
        ("item,judge,label\n1,one,A\n1,two,B\n", {}, ["one, two", "where: {judge: two}"]),
        ("item,repeat,label\n1,first,A\n", {}, ["row 2", "whole number"]),
        ("item,reply\n1,x\n", {"verdicts": {"x": "left"}}, ["'left' is not a label"]),
    ],
)
def test_verdicts_that_cannot_be_placed_are_refused(read, text, settings, words):
    with refused(*words):
        read(text, **settings)


def test_sides_that_the_corpus_does_not_name_are_not_guessed(read):
    with refused("by model_a, and the corpus has no such column"):
        read("item,model_a,model_b,label\n1,y,x,A\n", {"ratings": CORPUS["ratings"][["item", "pool", "label"]]})


def test_the_published_split_agrees_with_the_same_judges_two_orders(folder, data):
    corpus = {"name": "mt-bench", "path": data / "mt-bench/human.parquet"}
    final = folder.judge(corpus, data / "mt-bench/gpt4_pair.parquet")
    assert (final.accounts[0].read, set(final.rows["order"])) == (1240, {"combined"})
    shown = codes(folder.judge(corpus, data / "mt-bench/gpt4_verdicts.csv", where={"repeat": 0}))
    pairs = [(code, shown[item, "ab"], shown[item, "ba"]) for (item, _), code in codes(final).items()]
    usable = [(code, ab, 6 - ba) for code, ab, ba in pairs if ab and ba]
    assert len(usable) > 900
    # The published files themselves differ on two pairs: a win in the one, and a tie and that win in the other.
    differing = [(code, {ab, ba}) for code, ab, ba in usable if code != (ab if ab == ba else 3)]
    assert [orders == {code, 3} for code, orders in differing] == [True, True]


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        ("v.jsonl", [{"item": 1, "label": "A", "reply": {"result": {"winner": "B"}}}], {"field": "result.winner"}),
        ("v.csv", "item,out\n1,\"{'winner': 'B'}\"\n", {"field": "winner", "columns": {"reply": "out"}}),
        ("v.json", {"j": {"1": "Winner: B"}, "other": {"1": "Winner: A"}}, {"pattern": r"Winner: (\w+)"}),
        ("v.json", {"j": {"1": "B"}, "other": {"1": "A"}}, {}),
        ("v.csv", "item,reply\n1,Code: 4\n", {"pattern": r"Code: (\d)", "codes": "five_point"}),
    ],
)
def test_a_field_or_pattern_reads_replies_in_any_shape_and_no_label_beside_them(folder, name, content, keys):
    assert codes(folder.judge(CORPUS, folder.write(name, content), **keys)) == {("1", "ab"): 4}


@pytest.mark.parametrize("column", ["reply", "content"])
def test_a_reply_may_be_a_list_of_thinking_and_text(folder, column):
    parts = [{"type": "thinking", "thinking": "Perhaps [[A]]."}, {"type": "text", "text": "[[B]]"}]
    path = folder.write("v.jsonl", [{"item": 1, column: parts}, {"item": 2, column: parts[:1]}])
    assert codes(folder.judge(CORPUS, path, columns={"reply": column})) == {("1", "ab"): 4, ("2", "ab"): None}


@pytest.mark.parametrize("entry", [str, lambda label: {"reply": f"[[{label}]]"}])
def test_a_list_of_two_verdicts_may_be_the_two_orders(folder, entry):
    def listing(*lists):
        return folder.write("v.jsonl", [{"item": n, "judgments": [*map(entry, one)]} for n, one in enumerate(lists, 1)])

    with refused("in 2 of 2 they choose opposite sides", "orders: listed", "orders: as_shown"):
        folder.judge(CORPUS, listing("AB", "BA"))
    orders = folder.judge(CORPUS, listing("AB", "BA"), orders="listed")
    assert codes(orders) == {("1", "ab"): 2, ("1", "ba"): 4, ("2", "ab"): 4, ("2", "ba"): 2}
    assert set(orders.rows["repeat"]) == {0}
    for reruns in (
        folder.judge(CORPUS, listing("AB", "BA"), orders="as_shown"),
        folder.judge(CORPUS, listing("AA", "BB")),
    ):
        assert rows(reruns.rows, "order", "repeat") == [("ab", 0), ("ab", 1)] * 2
    with refused("some have more"):
        folder.judge(CORPUS, listing("ABA", "BA"), orders="listed")


@pytest.mark.parametrize("path", ["*.csv", ["a.csv", "b.csv"], "./a.csv"])
def test_peoples_labels_are_not_the_judges_however_their_files_are_named(tmp_path, path):
    for name in "ab":
        rows = {"item": [f"{name}1", f"{name}2"], "label": "pass", "judge_reply": "fail"}
        pd.DataFrame(rows).to_csv(tmp_path / f"{name}.csv", index=False)
    judge = {"name": "j", "backend": "recorded", "path": path, "columns": {"reply": "judge_reply"}}
    corpus = {"scale": {"nominal": ["pass", "fail"]}, "ratings": ["*.csv"]}
    config = check_config({"name": "t", "corpus": corpus, "judges": [judge]}, tmp_path / "judges.yaml")
    rows = design_runs(config)[0].judges["j"].rows
    assert len(rows.code) and rows.code.isna().all()
