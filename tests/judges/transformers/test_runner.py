import json
import math
from collections import Counter

import pytest

from harness.errors import JudgeError
from tests.support.tiny_models import (
    CODES,
    SCHEMA,
    TURNS,
    ask,
    replies_of,
    runner_for,
    scripted_model,
    sentencepiece_tokenizer,
    tiny_model,
    tiny_tokenizer,
)

MARKS = ("<think>", "</think>")
SWITCH = TURNS + "{% if enable_thinking is false %}<think></think>{% endif %}"
THOUGHT = {"<|assistant|>": "<think>", "<think>": "2", "2": "</think>", "</think>": "4", ":": "5"}


@pytest.fixture(scope="module")
def runner():
    return runner_for(tiny_model())


def thinker(template, **settings):
    """Thinks "2", and then answers 4."""
    return runner_for(scripted_model(tiny_tokenizer(template, MARKS), THOUGHT), **settings)


def test_a_random_model_is_held_to_the_schema(runner):
    reasoned = SCHEMA | {"properties": {"why": {"type": "string", "maxLength": 6}, **SCHEMA["properties"]}}
    schemas = (SCHEMA, reasoned | {"required": ["why", "p"]})
    requests = [ask(text, constraint="schema", schema=schema, max_tokens=200) for text in "abc" for schema in schemas]
    for request, reply in zip(requests, replies_of(runner, requests), strict=True):
        fields = json.loads(reply.text)
        assert (list(fields), reply.ending) == (request.schema["required"], "stop")
        assert fields["p"] in CODES


def test_a_choice_may_span_tokens_and_begin_like_another():
    symbols = ("1", "10", 'né "x"')
    replies = replies_of(runner_for(tiny_model(), temperature=50), [ask("a", symbols, constraint="choice")] * 40)
    assert {reply.text for reply in replies} == set(symbols)


def test_a_constraint_goes_on_from_the_prefill(runner):
    requests = [ask(prefill='{"p": "', constraint=kind, schema=SCHEMA) for kind in ("choice", "schema")]
    choice, rest = replies_of(runner, requests)
    assert json.loads('{"p": "' + rest.text) == {"p": choice.text}


def test_a_schema_that_cannot_be_compiled_stops_the_judge(runner):
    with pytest.raises(JudgeError, match="constraint cannot be met"):
        replies_of(runner, [ask(constraint="schema", schema={"type": "no such type"})])


def test_every_token_that_spells_a_symbol_is_read(runner):
    (reply,) = replies_of(runner, [ask("a", ("Yes", "N"), readout="logits")])
    assert sorted(token for token, _ in reply.logprobs) == [" Yes", "N", "Yes"]


def test_a_sentencepiece_vocabulary_is_read_and_constrained_too():
    runner = runner_for(scripted_model(sentencepiece_tokenizer(), {"<0x5D>": "▁1"}))
    requests = [ask(readout="logits"), ask(constraint="choice"), ask("</s>"), ask("</z>")]
    read, chosen, free, plain = replies_of(runner, requests)
    assert not runner.capabilities(requests).unreadable
    assert Counter(token for token, _ in read.logprobs) == {" 1": 1} | dict.fromkeys(CODES, 2)
    assert chosen.text in CODES
    assert (free.text, free.prompt_tokens) == (" 1", plain.prompt_tokens)


def test_split_and_merged_symbols_are_unreadable(runner):
    found = runner.capabilities([ask("a", ("1", "10", "J"), readout="logits", prefill='{"p": "'), ask("a", ("22",))])
    assert found.unreadable == {
        "10": "the tokenizer has no single token for '10'",
        "J": "the tokenizer merges 'J' with the text before it",
    }
    assert not found.lacks


def test_samples_follow_the_probabilities_and_the_calls_key_alone():
    requests = [ask(constraint="choice")] * 400 + [ask(readout="logits")]
    *samples, read = replies_of(runner_for(tiny_model(), temperature=2), requests)
    weights = {token: math.exp(logprob / 2) for token, logprob in read.logprobs}
    counts = Counter(reply.text for reply in samples)
    for code in CODES:
        assert counts[code] / 400 == pytest.approx(weights[code] / sum(weights.values()), abs=0.07)
    again = replies_of(runner_for(tiny_model(), temperature=2, batch_tokens=1), requests[:20])
    assert [reply.text for reply in again] == [reply.text for reply in samples[:20]]


def test_the_context_bounds_the_prompt_and_the_reply():
    loaded = scripted_model(tiny_tokenizer(), {"<|assistant|>": "a", "a": "a"})
    fits, squeezed, over = replies_of(runner_for(loaded), [ask("x" * size, max_tokens=5) for size in (9, 507, 509)])
    assert (fits.text, fits.ending, fits.prompt_tokens, fits.reply_tokens) == ("aaaaa", "cut_off", 12, 5)
    assert (squeezed.text, squeezed.ending) == ("aa", "cut_off")
    assert (over.text, over.ending) == (None, "too_long")


def test_codes_that_16_bit_logits_would_tie_are_told_apart():
    tokenizer = tiny_tokenizer()
    loaded = scripted_model(tokenizer, {"<|assistant|>": "2"})
    last, two, four = tokenizer.convert_tokens_to_ids(["<|assistant|>", "2", "4"])
    head = loaded.model.lm_head.weight
    loaded.model.model.embed_tokens.weight[last, -1] = 1
    head[four] = head[two]
    head[four, -1] = 2**-10
    loaded.model.bfloat16()
    read, chosen = replies_of(runner_for(loaded), [ask(readout="logits"), ask(constraint="choice")])
    logprobs = dict(read.logprobs)
    assert logprobs["4"] - logprobs["2"] == pytest.approx(12 * 2**-10, rel=0.01)
    assert chosen.text == "4"


def test_logits_that_overflowed_are_not_taken_for_a_verdict():
    loaded = tiny_model()
    runner = runner_for(loaded)
    loaded.model.model.norm.weight.data[7] = math.nan
    with pytest.raises(JudgeError, match="dtype"):
        replies_of(runner, [ask(constraint="choice")])


@pytest.mark.parametrize("template", [SWITCH, TURNS, TURNS + "<think>"])
def test_thinking_stays_out_of_the_reply_and_of_the_constraint(template):
    requests = [ask(max_tokens=2), ask(constraint="choice"), ask(constraint="schema", schema=SCHEMA, max_tokens=99)]
    free, chosen, held = replies_of(thinker(template), requests)
    assert (free.text, free.ending, chosen.text) == ("4", "stop", "4")
    assert chosen.reply_tokens == 3
    assert json.loads(held.text)["p"] in CODES


def test_a_reply_cut_off_while_thinking_has_no_text():
    (reply,) = replies_of(thinker(SWITCH, max_tokens=2), [ask()])
    assert (reply.text, reply.ending) == ("", "cut_off")


def test_thinking_is_turned_off_where_it_must_be_even_if_the_user_turned_it_on():
    runner = thinker(SWITCH, chat_template_kwargs={"enable_thinking": True})
    assert not runner.capabilities([]).lacks
    requests = [ask(constraint="choice", thinking=False), ask(readout="logits"), ask(prefill=":")]
    chosen, read, begun = replies_of(runner, requests)
    assert (chosen.text, chosen.reply_tokens) == ("4", 1)
    assert max(read.logprobs, key=lambda found: found[1])[0] == "4"
    assert (begun.text, begun.prompt_tokens) == ("5", chosen.prompt_tokens + 1)


@pytest.mark.parametrize("template", [TURNS, TURNS + "<think>\n"])
def test_a_model_that_always_thinks_takes_no_prefill(template):
    assert set(thinker(template).capabilities([]).lacks) == {"no_thinking", "prefill", "logprobs"}


def test_having_the_marks_in_its_vocabulary_does_not_make_a_model_a_thinker():
    runner = runner_for(scripted_model(tiny_tokenizer(TURNS, MARKS), {"<|assistant|>": "3"}))
    assert not runner.capabilities([]).lacks
    assert replies_of(runner, [ask(constraint="choice")])[0].text == "3"
