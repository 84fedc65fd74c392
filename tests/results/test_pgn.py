from collections import Counter
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaguectl.core.errors import UsageError
from tests.results.tallies import tallies

NAMES = ["Lee, A.", 'the "best"', "back\\slash", "v2 [nnue]", "Zoë"]
RESULTS = ["1-0", "1/2-1/2", "0-1"]
MOVES = ["1. d4 {\n[%clk 0:03:00] } d5 (1... Nf6) ; Result 1-0\n", "", "1. c4\n\n"]


def game(white, black, result, moves="1. d4 ", order=(0, 1, 2), gap="\n"):
    white, black = (name.replace("\\", "\\\\").replace('"', '\\"') for name in (white, black))
    tags = [f'[White "{white}"]', f'[Black "{black}"]', f'[Result "{result}"]']
    tags = ['[Event "Cup"]', *(tags[i] for i in order), '[WhiteElo "2100"]']
    return f"{gap.join(tags)}\n\n{moves}{result if moves else ''}\n"


@given(
    st.lists(
        st.tuples(st.permutations(NAMES), st.integers(0, 2), st.sampled_from(MOVES)), min_size=1
    ),
    st.sampled_from(list(permutations(range(3)))),
    st.sampled_from(["\n", " ", ""]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "latin-1"]),
)
def test_every_game_is_read_once(read, games, order, gap, newline, encoding):
    text, expected = "% exported\n", Counter()
    for (a, b, *_), outcome, moves in games:
        text += game(a, b, RESULTS[outcome], moves, order, gap)
        expected[(a, b, outcome) if a.lower() < b.lower() else (b, a, 2 - outcome)] += 1
    found = tallies(read(text.replace("\n", newline).encode(encoding)))
    assert found == {(a, b): tuple(expected[a, b, k] for k in range(3)) for a, b, _ in expected}


def test_games_that_say_nothing_are_skipped_and_counted(read):
    no_result = '[White "a"]\n[Black "b"]\n\n1. e4\n'
    skipped = game("a", "b", "*") + no_result + game("?", "b", "1-0") + game("a", "b", "0-0")
    results = read(skipped + game("b", "a", "1-0"))
    assert tallies(results) == {("a", "b"): (0, 0, 1)} and "skipped 4" in results.notes[0]


def test_a_long_line_of_moves_and_an_unescaped_quote(read):
    text = game("a", "b", "1-0", "1. e4 {+0.31/20 1.2s} " * 10_000)
    assert read(text.replace('"a"', '"a "x" c"')).names == ['a "x" c', "b"]


def test_pgn_in_a_cell_leaves_a_csv_a_csv(read):
    quoted = game("x", "y", "0-1").replace('"', '""')
    assert tallies(read(f'white,black,result,pgn\na,b,1-0,"{quoted}"\n')) == {("a", "b"): (1, 0, 0)}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('[Black "d"]', "", "line 9: the game has no Black tag"),
        ('[Black "d"]', '[Black "d', "line 10: a tag must look like"),
        ('"0-1"', '"good"', "line 9: 'good' is not a result"),
    ],
)
def test_faults_name_the_line(read, old, new, message):
    with pytest.raises(UsageError, match=message):
        read((game("a", "b", "1-0") + game("c", "d", "0-1")).replace(old, new))
