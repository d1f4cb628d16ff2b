"""Containment, matchers and pairing, on examples and against brute force."""

from itertools import permutations
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goldgate.errors import InputError
from goldgate.evaluators.matching import canonical, check_matchers, matches
from goldgate.evaluators.pairing import pair_up
from goldgate.trace import ToolCall
from support.grading import graded

_keys = st.text("ab한", max_size=2)
_scalars = st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([0.0, 1.0, 0.5]) | _keys
_values = st.recursive(
    _scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(_keys, v, max_size=3), max_leaves=8
)


@pytest.mark.parametrize(
    ("expected", "good", "bad"),
    [
        (True, True, 1),
        (0, 0.0, False),
        (5, 5.0, "5"),
        ({"a": None}, {"a": None}, {}),
        ({"a": [{"b": 1}]}, {"a": [{"b": 1, "c": 2}], "d": 3}, {"a": [{"b": 1}, {"b": 1}]}),
        ([1, 2], [1, 2], [2, 1]),
        ({"$approx": 100, "$within": 0.5}, 100.5, 100.6),
        ({"$approx": 1, "$within": 0.5}, 1, True),
        ({"$approx": 1, "$within": 0.5}, 1, float("nan")),
        ({"$min": 1, "$max": 3}, 3, 4),
        ({"$pattern": r"^A\d+$"}, "A12", 12),
        ({"$any_of": ["card", {"$min": 3}]}, 4, "cash"),
        ({"a": {"$not": "x"}}, {"a": "y"}, {}),
        ({"a": {"$ignore": True}, "b": 1}, {"b": 1}, {"a": 1}),
        ({"a": {"$absent": True}}, {}, {"a": None}),
        ({"$exact": {"$gt": 1}}, {"$gt": 1}, {"$gt": 1, "b": 2}),
        ({"$count": 2}, [1, 1], "ab"),
        ({"$count": {"$max": 1}}, {}, [1, 2]),
        ({"$contains": [1, 1]}, [1, 2, 1], [1, 2]),
        ({"$unordered": [{}, {"a": 1}]}, [{"a": 1}, {"a": 2}], [{"a": 1}, {}, {}]),
    ],
)
def test_a_matcher_accepts_and_rejects(expected, good, bad):
    check_matchers(expected)
    assert matches(expected, good)
    assert not matches(expected, bad)


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ({"a": [{"$aprox": 1}]}, r"did you mean \$approx"),
        ({"a": {"$approx": 1}}, "go together"),
        ({"a": {"$any_of": "x"}}, "takes a list"),
        ({"a": {"$any_of": [{"$pattern": "("}]}}, "not a regular expression"),
        ({"a": {"$count": 1, "b": 2}}, '"b" is not a matcher'),
    ],
)
def test_a_bad_matcher_is_an_error_before_the_run(expected, message):
    with pytest.raises(InputError, match=f"case c: success_state: .*{message}"):
        graded("ok", success_state=expected)
    with pytest.raises(InputError, match=f"case c: forbidden_calls: .*{message}"):
        graded("ok", forbidden_calls=[{"name": "pay", "args": expected}])


def _respelled(value):
    """The same data with more keys, decomposed text and floats for integers."""
    if isinstance(value, dict):
        return {"more": 1} | {_respelled(key): _respelled(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_respelled(item) for item in value]
    return normalize("NFD", value) if isinstance(value, str) else float(value) if type(value) is int else value


@given(_values)
def test_a_value_is_contained_in_any_respelling_of_itself(value):
    assert matches(value, _respelled(value))


@given(_values, _values)
def test_values_contain_each_other_only_when_they_are_equal(a, b):
    assert (matches(a, b) and matches(b, a)) == (canonical(a) == canonical(b))
    assert matches({"$not": a}, b) != matches(a, b)


@given(st.lists(st.lists(st.integers(0, 4), unique=True), max_size=5))
def test_pairing_is_maximum(options):
    pairs = pair_up(options)
    most = max(
        sum(offer in own for offer, own in zip(order, options, strict=False)) for order in permutations(range(5))
    )
    assert len(pairs) == len(set(pairs.values())) == most
    assert all(offer in options[item] for item, offer in pairs.items())


_calls = st.tuples(st.sampled_from("ab"), st.dictionaries(st.sampled_from("pq"), st.just(1)))


@given(
    st.lists(_calls, min_size=1, max_size=3),
    st.lists(st.tuples(_calls, st.integers(0, 2)), max_size=5),
    st.sampled_from(["exact", "in_order", "any_order"]),
)
def test_each_trajectory_mode_agrees_with_trying_every_assignment(expected, made, mode):
    calls = [ToolCall(name, args, step=step) for (name, args), step in sorted(made, key=lambda entry: entry[1])]
    possible = (mode != "exact" or len(calls) == len(expected)) and any(
        all(
            call.name == name and args.items() <= call.args.items()
            for call, (name, args) in zip(chosen, expected, strict=True)
        )
        and (mode == "any_order" or [call.step for call in chosen] == sorted(call.step for call in chosen))
        for chosen in permutations(calls, len(expected))
    )
    trial = graded(calls, expected_tools=[{"name": name, "args": args} for name, args in expected], tool_match=mode)
    assert trial.outcome == ("passed" if possible else "failed")
