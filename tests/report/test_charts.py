"""Charts, read back from their SVG."""

from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.report.charts.canvas import Axis, Canvas, Series
from harness.report.charts.curves import Curve, Curves
from harness.report.charts.forest import Forest, Line, Mark
from harness.report.charts.heatmaps import Heatmap, Heatmaps
from harness.report.charts.slopes import Place, Ranking, Slopes
from harness.report.charts.stacks import Stack, Stacks
from harness.report.charts.style import POOLS, WIDTH
from harness.report.charts.text_fitting import BOLD, fit, text_width

AXIS, MARKS = Axis("Share", "{:.0%}".format), [Mark(Series(""), 0.5, (0.4, 0.6))]
NAMES = {
    "long": [f"together/meta-llama/Meta-Llama-3.1-{size}B-Instruct-Turbo-with-rubric-v2" for size in (70, 80)],
    "endless": [f"{'judge-' * 60}{size}B{'-tuned' * 60}" for size in (70, 80)],
}
DRAWINGS = {
    "lines": lambda names: Forest([Line(name, MARKS) for name in names], AXIS),
    "groups": lambda names: Forest([Line("x", MARKS, name) for name in names], AXIS),
    "sides": lambda names: Forest([Line("x", MARKS)], Axis("Lean", str, reference=0, sides=tuple(names))),
    "legend": lambda names: Curves([Curve(Series(name), [0, 1], [0, 1]) for name in names], AXIS, AXIS),
    "stacks": lambda names: Stacks([Stack(name, [1]) for name in names], [Series("all")]),
    "grids": lambda names: Heatmaps([Heatmap(name, "pool", "judge", np.eye(2) / 2) for name in names], "AB"),
    "labels": lambda names: Heatmaps([Heatmap("title", "pool", "judge", np.eye(2) / 2)], names),
    "slopes": lambda names: slopes(names),
}


def slopes(names):
    boards = ({name: Place(rank, 0.5) for rank, name in enumerate(order, 1)} for order in (names, names[::-1]))
    return Slopes(*map(Ranking, ("left", "right"), boards), "{:.0%}".format)


def drawn(drawing):
    drawing.draw(canvas := Canvas())
    return canvas.finish("Title")


def texts(drawing):
    return list(ElementTree.fromstring(drawn(drawing).inline()).iter("text"))


@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
@pytest.mark.parametrize("drawing", DRAWINGS.values(), ids=DRAWINGS)
def test_names_that_differ_in_the_middle_stay_apart_and_inside_the_chart(drawing, names):
    written = texts(drawing(names))
    assert all(size in "".join(text.text or "" for text in written) for size in ("70B", "80B"))
    for text in written:
        width = text_width(text.text or "", float(text.get("font-size")))
        left = float(text.get("x")) - width * {None: 0, "middle": 0.5, "end": 1}[text.get("text-anchor")]
        assert -1 < left <= left + width < WIDTH + 1


@given(st.sets(st.lists(st.sampled_from(["aaaaaaaa", "-", "b", "模型"]), min_size=1).map("".join), max_size=6))
def test_different_texts_never_get_one_label(names):
    labels = fit(names, 80)
    assert len({tuple(lines) for lines in labels.values()}) == len(names)
    assert all(text_width(line) <= 80 for (line,) in labels.values())


@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["gpt-4o w/ RAG", "gpt-4o w/o tools"], None),
        (["w/o-tools", "A/B"], None),
        (["allenai/tulu-7b", "meta/llama"], ["tulu-7b", "llama"]),
        (["ours/llama", "meta/llama"], None),
    ],
)
def test_only_a_makers_prefix_is_dropped_from_a_model(names, shown):
    assert set(shown or names) <= {text.text for text in texts(slopes(names))}


@pytest.mark.parametrize("drawing", ["slopes", "grids"])
def test_the_pools_colours_mean_nothing_else(drawing):
    shapes = drawn(DRAWINGS[drawing](["a", "b"])).shapes
    assert [colour for colour in POOLS if colour in shapes] == []


@given(st.lists(st.floats(-1e4, 1e4), min_size=1), st.booleans(), st.booleans())
def test_ticks_are_few_and_span_the_values(values, whole, centred):
    axis = Axis("", str, whole=whole, **({"reference": 0, "sides": ("a", "b")} if centred else {}))
    ticks = axis.ticks([round(value, 3) for value in values])
    assert 2 <= len(ticks) <= 7
    assert ticks[0] - 1e-3 <= min(values) <= max(values) <= ticks[-1] + 1e-3
    assert not centred or ticks[0] == -ticks[-1]
    assert not whole or all(tick.is_integer() for tick in ticks)


@pytest.mark.parametrize("title", ["Do " + " and ".join(NAMES["long"]) + " agree?", "W" * 300, "模型" * 80])
def test_a_long_title_and_caption_are_whole_and_inside_the_file(title):
    DRAWINGS["lines"](["a"]).draw(canvas := Canvas())
    chart = ElementTree.fromstring(canvas.finish(title).standalone(title))
    lines, (*_, width, height) = chart.findall("{*}text"), map(float, chart.get("viewBox").split())
    assert "".join(line.text for line in lines).replace(" ", "") == (title + canvas.key + title).replace(" ", "")
    for line in lines:
        size = float(line.get("font-size")) * (BOLD if line.get("font-weight") else 1)
        assert float(line.get("x")) + text_width(line.text, size) <= width
        assert float(line.get("y")) < height


def test_a_link_works_in_the_page_and_is_left_out_of_the_file():
    chart = drawn(Forest([Line("x", [MARKS[0]._replace(link='#item="7"&x')])], AXIS))
    assert ElementTree.fromstring(chart.inline()).find("a").get("href") == '#item="7"&x'
    assert "href" not in chart.standalone()
