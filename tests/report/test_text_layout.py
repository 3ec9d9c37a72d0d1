import json
import random
import re

import pytest

from harness.report.text_layout import text_layout


def shown(text):
    """What the layout shows, with each element as kind(...)."""
    source, at, parts = text.encode(), 0, []
    for step in text_layout(text) or [len(source)]:
        if isinstance(step, str) or step == 0:
            parts.append(f"{step}⟨" if step else "⟩")
            continue
        if step > 0:
            parts.append(source[at : at + step].decode())
        at += abs(step)
    assert at == len(source)
    return "".join(parts)


CALL = json.dumps({"type": "function", "function": {"name": "find", "arguments": '{"q": "*a*"}'}})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Plain words.\nMore.", "Plain words.\nMore."),
        ("# Tïtle\n\n**é** and *b*, `c`", "heading⟨Tïtle⟩p⟨strong⟨é⟩ and em⟨b⟩, code⟨c⟩⟩"),
        ("1. a\n1. b\n   - c", "list⟨li⟨number⟨1.⟩a⟩li⟨number⟨1.⟩blist⟨li⟨c⟩⟩⟩⟩"),
        ("```py\n  x = 1\n\n# y\n```", "pre⟨language⟨py⟩  x = 1\n\n# y\n⟩"),
        ("- a\n  ```\n  > b\n    - c\n  ```", "list⟨li⟨apre⟨> b\n  - c\n⟩⟩⟩"),
        ("> a\n> b", "quote⟨p⟨a\nb⟩⟩"),
        ("def f():\n    return `x`", "p⟨def f():\n    return code⟨x⟩⟩"),
        ("|a|b|\n|-|-|\n|-1|-|-3|", "table⟨head⟨td⟨a⟩td⟨b⟩⟩tr⟨td⟨-1⟩td⟨-⟩-3|⟩⟩"),
        ("2*3*4, (a)*b*(c), __init__", "p⟨2span⟨*3*⟩4, (a)span⟨*b*⟩(c), span⟨__init__⟩⟩"),
        (r"\(x\) &amp; <b>y</b><!-- z -->", r"p⟨\(x\) &amp; <b>y</b><!-- z -->⟩"),
        ("[a](http://b 'c') ![d](e)", "p⟨link⟨[a](http://b 'c')⟩ link⟨![d](e)⟩⟩"),
        ("*a*\n\n[//]: # (unseen)", "p⟨em⟨a⟩⟩[//]: # (unseen)"),
        (
            f"User: *Hi*\n\nAssistant: Wait.\n{CALL}\n\nTool (error): # no\n\nAssistant: ",
            f"turn⟨role⟨User⟩p⟨em⟨Hi⟩⟩⟩turn⟨role⟨Assistant⟩p⟨Wait.⟩call⟨{CALL}⟩⟩"
            "result⟨role⟨Tool (error)⟩# no⟩turn⟨role⟨Assistant⟩⟩",
        ),
        (f"```\n{CALL}\n```", f"pre⟨{CALL}\n⟩"),
        ("It says:\n\nTool: a saw", "p⟨It says:⟩p⟨Tool: a saw⟩"),
    ],
)
def test_structure_is_found_and_the_rest_is_shown_as_written(text, expected):
    assert shown(text) == expected


def test_nothing_but_punctuation_is_ever_passed_over():
    pieces = [*"*_`#>|-+=~[]()<>!\\&:\t", "\n", "\n", "\n\n", " ", "    ", "```", "**", "1. ", "- ", "|-|-|\n", "]: "]
    pieces += ["A", "É", "😀", "7", "<!--", "<PRE>", "\n\nTool: ", "User: ", f"\n{CALL}\n"]
    generator = random.Random(0)
    for _ in range(3000):
        text = "".join(generator.choices(pieces, k=generator.randint(1, 30)))
        said = [re.sub(r"[\s#*+\->|:=`~_a-z⟨⟩]", "", one) for one in (text, shown(text))]
        assert said[0] == said[1], text


@pytest.mark.parametrize("text", ["> " * 5000, "- " * 5000 + "a", "|a" * 300 + "\n" + "|-" * 300 + "\n" + "a\n" * 500])
def test_a_text_with_endless_structure_is_shown_as_it_is(text):
    assert text_layout(text) == []
