import json

import numpy as np
import pytest
import safetensors.torch
import tomli_w
from gymnasium import spaces
from hypothesis import example, given, settings
from hypothesis import strategies as st

from leaguectl.config.parsing import parse_assignment, parse_config, read_config
from leaguectl.config.settings import NetworkSettings
from leaguectl.core.errors import LeagueError, UsageError
from leaguectl.core.game import Seat
from leaguectl.core.seats import seats_from_json, seats_to_json
from leaguectl.networks.model import Model
from leaguectl.networks.model_file import decode_model, encode_model
from tests.config.junk import mutations

KEY = st.text("abc_-1", min_size=1, max_size=4)
VALUE = st.integers() | st.floats(allow_nan=False) | st.booleans() | st.text()
TOML_LIKE = st.text("ab1.=[]{}#\"' ,\n\\", max_size=12)
SEES = spaces.Dict(
    board=spaces.Box(-np.inf, np.array([1, 2], np.float32)),
    rest=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary([2, 2])]),
)
SEATS = (Seat("a", 0, SEES, spaces.Discrete(2)), Seat("b", 1, SEES, spaces.MultiDiscrete([2, 3])))
MODEL = Model(SEATS, NetworkSettings(hidden=[4], critic="shared"), seed=0)
FILE = encode_model(MODEL)
ABOUT = json.loads(
    json.loads(FILE[8 : 8 + int.from_bytes(FILE[:8], "little")])["__metadata__"]["leaguectl"]
)


def outcome(parse, data, refusal):
    """What `parse` returns; None if it refuses properly. Any other exception fails the test."""
    try:
        return parse(data)
    except refusal as error:
        assert str(error)
        return None


@given(
    st.dictionaries(KEY, VALUE | st.dictionaries(KEY, VALUE)),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_a_config_reads_the_same_however_it_was_saved(layer, encoding, newline):
    assert parse_config(tomli_w.dumps(layer).replace("\n", newline).encode(encoding), "f") == layer


@settings(max_examples=300)
@given(st.binary() | TOML_LIKE.map(str.encode))
@example(b"a = " + b"[" * 5000)
@example(b"a = " + b"9" * 5000)
def test_any_bytes_are_a_table_or_refused(data):
    assert isinstance(outcome(lambda d: parse_config(d, "f"), data, UsageError), dict | None)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a = 1\n# caf\xe9", "line 2"),
        ("game = \u201ckuhn\u201d".encode(), "straight quotes"),
        ("a =\u00a01".encode(), "no-break"),
        (b"```toml\na = 1\n```", "Remove the lines"),
        (b"a." * 400_000 + b"a = 1", "nested"),
        (b"a = " + b"[" * 99 + b"]" * 99, "nested"),
        (b"#" * 1_000_001, "1 MB"),
    ],
    ids=range(7),
)
def test_a_bad_config_is_explained(tmp_path, data, message):
    (tmp_path / "a.toml").write_bytes(data)
    with pytest.raises(UsageError, match=message):
        read_config(tmp_path / "a.toml")


@given(KEY, KEY, VALUE)
def test_set_reads_toml_values(table, key, value):
    assignment = f"{table}.{tomli_w.dumps({key: value}).strip()}"
    assert parse_assignment(assignment) == {table: {key: value}}


def test_set_takes_bare_text_and_unsets_with_nothing():
    assert parse_assignment("game=openspiel:go(komi=7)") == {"game": "openspiel:go(komi=7)"}
    assert parse_assignment('pins."main@0" = ') == {"pins": {"main@0": None}}


@settings(max_examples=300)
@given(st.text() | TOML_LIKE)
@example("[a]#=1")
def test_any_assignment_is_one_key_or_refused(text):
    layer = outcome(parse_assignment, text, UsageError)
    assert layer is None or len(layer) == 1


def test_seats_survive_json():
    assert seats_from_json(json.loads(json.dumps(seats_to_json(SEATS), allow_nan=False))) == SEATS


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(mutations(seats_to_json(SEATS)))
def test_odd_seats_are_read_or_refused(data):
    seats = outcome(seats_from_json, data, ValueError)
    assert seats is None or {seat.side for seat in seats} == {0, 1}


def test_many_large_parts_are_refused_before_they_are_built():
    data = seats_to_json(SEATS)
    box = {"type": "Box", "shape": [4_000_000], "dtype": "float64", "low": [0], "high": [1]}
    data[0]["observation"] = {"type": "Tuple", "parts": [box] * 20}
    with pytest.raises(ValueError, match="over the limits"):
        seats_from_json(data)


def decode(data):
    return outcome(lambda d: decode_model(d, "m"), data, LeagueError)


def test_a_model_survives_its_file():
    assert encode_model(decode(FILE)) == FILE


@given(st.integers(0, len(FILE) - 1))
def test_a_truncated_model_is_refused(length):
    assert decode(FILE[:length]) is None


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200)
@given(st.integers(0, len(FILE) - 1), st.binary(min_size=1, max_size=4))
def test_a_model_with_changed_bytes_is_finite_or_refused(at, junk):
    model = decode(FILE[:at] + junk + FILE[at + len(junk) :])
    assert model is None or all(weights.isfinite().all() for weights in model.parameters())


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200)
@given(mutations(ABOUT))
def test_a_model_with_an_odd_description_has_the_same_weights_or_is_refused(about):
    model = decode(safetensors.torch.save(MODEL.state_dict(), {"leaguectl": json.dumps(about)}))
    assert model is None or all(
        weights.equal(MODEL.state_dict()[name]) for name, weights in model.state_dict().items()
    )
