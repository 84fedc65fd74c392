"""The commands as Python functions. They return what `--json` prints, as dictionaries."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from leaguectl.commands.evaluate import Plan
from leaguectl.commands.evaluate import evaluate as evaluate_player
from leaguectl.commands.train import open_trainer
from leaguectl.core.errors import UsageError
from leaguectl.external.league import OwnLeague
from leaguectl.networks.model_file import decode_model
from leaguectl.policies.foreign import check_loader
from leaguectl.policies.player import LoadedPlayer
from leaguectl.policies.sources import absolute, read_model, stored_model
from leaguectl.report.tensorboard import TensorBoard
from leaguectl.report.verdict import verdict_of
from leaguectl.session.open_league import open_league as open_for_play
from leaguectl.session.request import flag_layer, make_request
from leaguectl.store.folder import Folder, last_trained
from leaguectl.training.events import Listener
from leaguectl.usercode.trust import check_trust

AnyPath = str | PathLike[str]


def train(
    game: str | None = None,
    *,
    league: AnyPath | None = None,
    config: AnyPath | Mapping[str, Any] | None = None,
    preset: str | None = None,
    iterations: int | None = None,
    steps: int | None = None,
    time: float | None = None,
    seed: int | None = None,
    workers: int | None = None,
    device: str | None = None,
    init: AnyPath | None = None,
    ray: str | None = None,
    trust: bool = False,
    callback: Listener | None = None,
) -> dict[str, Any]:
    """Creates a league or continues it, like `leaguectl train`.

    `config` is a TOML file, or a dictionary with the same keys. `callback` is given each event.
    """
    flags = flag_layer(
        game=game,
        preset=preset,
        iterations=iterations,
        steps=steps,
        time=time,
        seed=seed,
        workers=workers,
        device=device,
        init=None if init is None else str(init),
    )
    request = make_request(config, flags, None if league is None else Path(league), trust, ray)
    with open_trainer(request) as trainer:
        summary = trainer.run([TensorBoard(trainer.context.store), *filter(None, [callback])])
        return asdict(summary) | {"verdict": asdict(verdict_of(trainer.context.store))}


def evaluate(
    league: AnyPath | None = None,
    player: str | None = None,
    *,
    against: str | Sequence[str] = (),
    games: int = 1000,
    greedy: bool = False,
    seed: int = 0,
    trust: bool = False,
) -> dict[str, Any]:
    """Plays one of a league's players against others, like `leaguectl eval`."""
    opponents = [against] if isinstance(against, str) else against
    with open_for_play(last_trained() if league is None else Path(league), trust) as opened:
        return asdict(evaluate_player(opened, player, opponents, Plan(games, seed, greedy)))


def load_player(
    source: AnyPath, player: str | None = None, *, seed: int | None = None, trust: bool = False
) -> LoadedPlayer:
    """A player of the league in a folder (by default its main), or the one in a model file."""
    if Path(source).is_dir():
        data = stored_model(Folder(Path(source)), player)
    elif player is None or not Path(source).exists():
        data = read_model(str(source))
    else:
        raise UsageError(f"{source} is a file, and holds one player. Leave out {player!r}.")
    return LoadedPlayer(decode_model(data, str(source), trust), seed)


def open_league(
    league: AnyPath,
    game: str | None = None,
    *,
    loader: str | None = None,
    config: AnyPath | Mapping[str, Any] | None = None,
    preset: str | None = None,
    trust: bool = False,
) -> OwnLeague:
    """Creates or continues a league around a trainer of your own. Use it in a `with` block.

    `loader` names the function that makes a bot of a snapshot's file, as in "my_bot.py:load". ONNX
    files and those of Stable-Baselines3 need none. `config` is as for `train`.
    """
    if loader is not None:
        check_loader(loader)
        check_trust([loader := absolute(loader, Path())], trust=True)
    flags = flag_layer(game=game, preset=preset, loader=loader)
    return OwnLeague(make_request(config, flags, Path(league), trust))
