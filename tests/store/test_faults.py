import ctypes
import json
import os
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import leaguectl
from benchmarks.kills import CONFIG, state, strays
from leaguectl.core.errors import DamagedError, LeagueError, UsageError
from leaguectl.store.folder import Folder
from tests.config.junk import JSON, mutations
from tests.small import NOISY_GAME, files_of, train

READING = (["status"], ["payoff"], ["eval", "--games=2"])
ONWARDS = ["train", "--iterations=6"]
with_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    league = tmp_path_factory.mktemp("faults") / "original"
    main = CONFIG["players"]["main"] | {"opponents": {"history": {"draws": 16}}}
    leaguectl.train(config=CONFIG | {"players": {"main": main}}, league=league, iterations=4)
    return league


@pytest.fixture
def league(cli, original):
    return shutil.copytree(original, Path("league"))


def sql(league, statement, *parameters):
    with closing(sqlite3.connect(league / "league.db")) as db, db:
        return db.execute(statement, parameters).fetchall()


def weights_of(league, name):
    return Folder(league).weights_file(Folder(league).read().state.roster[name].weights)


def assert_refused(cli, league, commands, *phrases):
    before = files_of(league)
    for command in commands:
        run = cli(*command, "-l", league)
        assert run.status == 1 and all(str(p) in run.err for p in phrases), (command, run.err)
    assert files_of(league) == before


@contextmanager
def read_only(folder):
    """Root ignores permissions, so on Linux this thread also sets that capability aside."""

    def overriding(allowed):
        if os.geteuid() == 0:
            header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
            assert ctypes.CDLL(None).capget(header, sets) == 0
            sets[0] = sets[1] if allowed else sets[0] & ~0b10  # CAP_DAC_OVERRIDE
            assert ctypes.CDLL(None).capset(header, sets) == 0

    modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    overriding(False)
    try:
        yield
    finally:
        overriding(True)
        for path, mode in modes.items():
            path.chmod(mode)


def test_a_moved_league_and_its_copy_go_on_alike(cli, league):
    copy = shutil.copytree(league, Path("a copy?#%é"))
    moved = league.rename("moved")
    for folder in (copy, moved):
        assert cli(*ONWARDS, "-l", folder, "--json").json["iterations"] == 6
    assert state(copy) == state(moved) and not league.exists()


def test_a_read_only_league_can_be_read_but_not_trained(cli, league):
    with read_only(league):
        assert all(cli(*command, "-l", league, "--json").json for command in READING)
        assert_refused(cli, league, [ONWARDS], "Cannot write", league, "move the league")
        assert_refused(cli, league / "new", [["train", "zero_sum"]], "Cannot write", "new")


@pytest.mark.parametrize(("room", "file"), [(1000, ".safetensors"), (16_000, "league.db")])
def test_a_full_disk_keeps_the_last_commit(cli, league, room, file):
    def fill(event):
        if event.kind == "snapshot":
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))

    spare, usual = shutil.copytree(league, Path("spare")), resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        with pytest.raises(LeagueError, match=f"Cannot write .*{file}.*Free some space"):
            leaguectl.train(league=league, iterations=6, callback=fill)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert state(league)["players"] == state(spare)["players"]
    for folder in (league, spare):
        assert cli(*ONWARDS, "-l", folder).status == 0
    assert state(league) == state(spare) and not strays(league)


@pytest.mark.parametrize(
    "harm", [Path.unlink, lambda file: os.truncate(file, 100)], ids=["gone", "cut"]
)
class TestTensorFiles:
    def test_a_damaged_snapshot_does_not_stop_the_others(self, cli, league, harm):
        harm(file := weights_of(league, "main@2"))
        assert_refused(cli, league, [["eval", "main@2"]], file, "backup")
        assert all(cli(*command, "-l", league, "--json").json for command in READING)
        run = cli(*ONWARDS, "-l", league, "--json")
        assert run.json["iterations"] == 6 and "goes on without main@2" in run.err

    def test_a_damaged_learner_is_named_with_a_way_out_that_works(self, cli, league, harm):
        harm(file := Folder(league).weights_file(Folder(league).read().learners["main"]))
        assert_refused(cli, league, [ONWARDS], file, f"--init {league}:PLAYER")
        assert cli("train", "kuhn_poker", f"--init={league}:main", "--steps=1").status == 0


@pytest.mark.parametrize(
    "harm",
    [
        Path.unlink,
        lambda file: os.truncate(file, 0),
        lambda file: os.truncate(file, 5000),
        lambda file: file.write_text("not a database, but long enough to look like one" * 9),
        "DROP TABLE payoff",
        "DELETE FROM payoff WHERE id = 1",
        "DELETE FROM players WHERE id = 1",
        "UPDATE payoff SET cell = x'00'",
        "UPDATE players SET name = 'twin' WHERE id > 3",
        "UPDATE players SET steps = 'many'",
        "UPDATE players SET name = x'00' WHERE id = 0",
        "UPDATE players SET kind = 'boss' WHERE id = 1",
        "UPDATE meta SET value = '{' WHERE key = 'counters'",
        "UPDATE meta SET value = '[]' WHERE key = 'settings'",
        "UPDATE meta SET value = json_remove(value, '$.rating.tau') WHERE key = 'settings'",
        "UPDATE meta SET value = printf('%.*c', 99999, '[') WHERE key = 'ages'",
        "CREATE TRIGGER t AFTER INSERT ON history BEGIN DELETE FROM players; END",
    ],
)
def test_a_damaged_database_is_named_and_nothing_more_is_lost(cli, league, harm):
    sql(league, harm) if isinstance(harm, str) else harm(league / "league.db")
    assert_refused(cli, league, [*READING, ONWARDS], league / "league.db", "damaged", "--init")


def test_settings_that_do_not_validate_are_the_databases_fault(cli, league):
    sql(league, "UPDATE meta SET value = json_set(value, '$.seed', 'x') WHERE key = 'settings'")
    assert_refused(cli, league, [READING[2], ONWARDS], league / "league.db", "seed")


@settings(with_fixtures, max_examples=40)
@given(st.data())
def test_any_odd_value_in_the_database_is_harmless_or_explained(cli, league, original, data):
    shutil.copy(original / "league.db", league)
    if data.draw(st.booleans()):
        meta = {key: json.loads(value) for key, value in sql(league, "SELECT * FROM meta")}
        key = data.draw(st.sampled_from(["counters", "ages", "settings", "learners", "seats"]))
        odd = json.dumps(data.draw(mutations(meta[key]) | JSON))
        sql(league, "UPDATE meta SET value = ? WHERE key = ?", odd, key)
    else:
        column = data.draw(
            st.sampled_from([c[1] for c in sql(league, "PRAGMA table_info(players)")[1:]])
        )
        odd = data.draw(st.sampled_from(["", "x", b"x", -5, 0.5, 1e308, "../../x"]))
        sql(
            league,
            f"UPDATE players SET {column} = ? WHERE id = ?",
            odd,
            data.draw(st.integers(0, 5)),
        )
    for command in READING:
        run = cli(*command, "-l", league)
        assert run.status == 0 or run.err.startswith("Error: ")


def test_a_newer_format_asks_for_an_upgrade(cli, league):
    sql(league, "PRAGMA user_version = 99")
    assert_refused(cli, league, [*READING, ONWARDS], league / "league.db", "Upgrade leaguectl")


@pytest.mark.parametrize(
    "name", ["league.db", "weights", "trainer.lock", "config.toml", "tensorboard"]
)
def test_a_link_out_of_the_league_is_not_followed(cli, league, name):
    (outside := Path("outside")).mkdir()
    (league / "trainer.lock").touch()
    (league / name).rename(outside / name)
    (league / name).symlink_to((outside / name).resolve())
    before = files_of(outside)
    run = cli(*ONWARDS, "-l", league)
    assert run.status == 1 and "link out of the league" in run.err
    assert files_of(outside) == before


def test_a_key_cannot_name_a_file_outside(cli, league):
    shutil.copy(weights_of(league, "main"), "secret.safetensors")
    sql(league, "UPDATE players SET weights = '../../secret' WHERE name = 'main'")
    with pytest.raises(DamagedError, match="not a key"):
        leaguectl.load_player(league)
    assert_refused(cli, league, [READING[2], ONWARDS], "not a key")


@pytest.mark.parametrize(
    ("statement", "attempt"),
    [
        (
            "UPDATE meta SET value = json_set(value, '$.game.name', ?) WHERE key = 'settings'",
            "main",
        ),
        ("UPDATE players SET source = ? WHERE name = 'fixed'", "fixed"),
    ],
    ids=["game", "bot"],
)
def test_a_strangers_code_runs_only_with_trust(cli, league, statement, attempt):
    (league / "theirs.py").write_text(NOISY_GAME)
    sql(league, statement, "league/theirs.py:Noisy")
    assert all(cli(command, "-l", league, "--json").json for command in ("status", "payoff"))
    assert leaguectl.load_player(league).act([0] * 11, [0, 1], seat=0) == 1
    for command in (["eval", attempt], ONWARDS):
        run = cli(*command, "-l", league)
        assert run.status == 2 and "theirs.py" in run.err and "--trust" in run.err
    assert not (league / "imported").exists()
    cli("eval", attempt, "-l", league, "--trust")
    assert (league / "imported").exists()
    assert "--trust" not in cli("eval", attempt, "-l", league).err


def test_own_code_needs_no_trust_until_the_league_names_another_file(cli):
    Path("mine.py").write_text(NOISY_GAME)
    train(cli, game="mine.py:Noisy", iterations=1)
    assert leaguectl.evaluate("league", games=2)["results"]
    sql(Path("league"), "UPDATE meta SET value = replace(value, 'mine.py', 'other.py')")
    with pytest.raises(UsageError, match=r"other\.py.*--trust"):
        leaguectl.evaluate("league", games=2)
