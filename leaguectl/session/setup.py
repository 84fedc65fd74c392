"""From a request to a league that is ready to train: a new one, or the stored one continued."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from leaguectl.config.layers import merge, resolve_for_training, sources_in
from leaguectl.config.settings import BUILT_IN_REFERENCES, Settings
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Game
from leaguectl.core.remarks import remark
from leaguectl.core.retry import retry
from leaguectl.core.seats import seats_to_json, unpacked
from leaguectl.games.builtin import BUILT_IN
from leaguectl.games.checking import rules
from leaguectl.games.checking.inspection import quick_check
from leaguectl.games.loading import game_slug
from leaguectl.games.tree import played_from, tree_of
from leaguectl.games.wrappers.workers import local_game
from leaguectl.league.league import League
from leaguectl.league.members import Members
from leaguectl.learning.device import choose_device_config
from leaguectl.networks.model import Model
from leaguectl.networks.model_file import encode_model
from leaguectl.policies.cache import PolicyCache
from leaguectl.policies.sources import open_model, read_model
from leaguectl.rollout.profile import Profile, profile
from leaguectl.search import examine
from leaguectl.session.request import Request
from leaguectl.store.database import Checkpoint
from leaguectl.store.folder import Folder
from leaguectl.store.writer import Writer
from leaguectl.training.context import TrainingContext
from leaguectl.training.defaults import with_defaults, with_format_1_entropy, with_moves
from leaguectl.training.yardstick import with_yardstick
from leaguectl.usercode.code import find_moved, short_name
from leaguectl.usercode.trust import check_trust

WITHOUT_LEARNERS = "game", "references", "rating", "payoff", "eval", "seed"
"""The settings that mean something in a league with no learner."""


def settings_for(request: Request, checkpoint: Checkpoint | None) -> Settings:
    """Resolves the settings. Refuses untrusted code, and changes that a league cannot survive."""
    if checkpoint is None:
        return resolve_for_training(request.layers)
    stored = Folder(request.league).settings(checkpoint)
    if stored.players:
        settings = resolve_for_training(request.layers, stored)
        if settings.network.critic == "auto":
            settings = _with_network(settings, critic=stored.network.critic)
        settings = _with_network(settings, encoder=find_moved(settings.network.encoder))
        _refuse_differences(request, _identity(stored), _identity(settings))
    else:  # Its first learners are chosen as a new league's are.
        kept = {key: value for key, value in dump(stored).items() if key in WITHOUT_LEARNERS}
        settings = resolve_for_training([kept, *request.layers])
        _refuse_differences(request, game_identity(stored), game_identity(settings))
    bots = [player.source for player in checkpoint.state.roster]
    check_trust([*sources_in(dump(settings)), *bots], request.trust)
    return settings


def prepare(request: Request, settings: Settings, game: Game, store: Writer) -> TrainingContext:
    """Builds the league in memory. Nothing is stored before the trainer's first commit."""
    tree = tree_of(local := local_game(game))
    game = played_from(tree, game)
    if store.checkpoint is None or not store.checkpoint.state.has_main:
        settings, model = _first_model(request, settings, game)
        checkpoint = checkpoint_for(request, settings, local, store)
        if store.checkpoint is None and "fixed" not in merge(*request.layers).get("game", {}):
            settings = with_yardstick(settings, local, tree)
        initial = store.put(encode_model(model))
    else:
        checkpoint = checkpoint_for(request, settings, local, store)
        stored = store.settings(checkpoint)
        settings = _measured(request, stored, settings, game)
        if stored.machine != settings.machine:
            checkpoint.device_config = {}
        initial = checkpoint.state.roster["initial"].model_key
    if settings.network.values_afterstates:
        _check_afterstates(settings, local)
        tree = None  # Exact NashConv needs the probabilities for an observation.
    known = len(checkpoint.state.roster)
    context = replace(_context(request, settings, game, checkpoint, store), tree=tree)
    for player in list(checkpoint.state.roster)[known:]:
        if player.source != "uniform":
            checkpoint.state.roster.update(player.id, weights=initial)
    checkpoint.device_config = asdict(context.device_config)
    _copy_teachers(settings, game, checkpoint, store, request.trust)
    return context


def checkpoint_for(request: Request, settings: Settings, game: Game, store: Writer) -> Checkpoint:
    """Checks the game, and returns the stored checkpoint, or an empty one for a new league."""
    seats = seats_to_json(game.seats)
    if (checkpoint := store.checkpoint) is None:
        if settings.game.name not in BUILT_IN:
            quick_check(game, settings.game)
        checkpoint = Checkpoint({}, seats)
    else:
        before, now = ({"the game's seats": unpacked(each)} for each in (checkpoint.seats, seats))
        _refuse_differences(request, before, now)
        _retire_unset(request, store.settings(checkpoint), settings, checkpoint)
    if rules.compare(game, settings.game, checkpoint.rules):
        checkpoint.rules = rules.fingerprint(game, settings.game)
    return checkpoint


def prepare_for_play(
    request: Request, settings: Settings, game: Game, store: Writer
) -> TrainingContext:
    """Like `prepare`, for a league in which no learner of ours trains."""
    return _context(request, settings, game, checkpoint_for(request, settings, game, store), store)


def _context(
    request: Request, settings: Settings, game: Game, checkpoint: Checkpoint, store: Writer
) -> TrainingContext:
    league, checkpoint.settings = League(settings, checkpoint.state), dump(settings)
    config = choose_device_config(settings, checkpoint.device_config, request.ray is not None)
    megabytes = settings.machine.cache_megabytes
    policies = PolicyCache(
        game, store.weights, megabytes, config.device, request.trust, bool(settings.show_seat)
    )
    return TrainingContext(settings, config, game, None, league, checkpoint, store, policies)


def dump(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_none=True)


def _retire_unset(
    request: Request, stored: Settings, settings: Settings, checkpoint: Checkpoint
) -> None:
    """Acts on `--set references.NAME=` and `--set game.fixed=`."""
    references = merge(*request.layers).get("references") or {}
    names = [n for n, value in references.items() if value is None and n not in BUILT_IN_REFERENCES]
    if stored.game.fixed and not settings.game.fixed:
        names.append("fixed")
    for name in names:
        Members(stored, checkpoint.state).retire_reference(name)


def _check_afterstates(settings: Settings, game: Game) -> None:
    examine(game)
    if settings.machine.workers or settings.ray.inference_actors:
        raise UsageError(
            "A player of afterstates needs the game and its network in one process. Use no "
            "workers, and no ray.inference_actors."
        )


def _first_model(request: Request, settings: Settings, game: Game) -> tuple[Settings, Model]:
    given = None
    if settings.init is not None:
        given = open_model(read_model(settings.init), settings.init, game.seats, request.trust)
        asked = merge(*request.layers).get("network", {})
        theirs = given.settings.model_dump(exclude={"critic", *asked.keys() & {"hold"}})
        for key, value in asked.items():
            if theirs.get(key, value) != value:
                raise UsageError(
                    f"{settings.init} has network.{key} = {theirs[key]!r}, and the config asks for "
                    f"{value!r}. Leave that setting out."
                )
        settings = _with_network(settings, **{key: getattr(given.settings, key) for key in theirs})
    if (teacher := settings.learner.teacher) and "levels" not in settings.network.model_fields_set:
        levels = open_model(read_model(teacher), teacher, game.seats, request.trust).settings.levels
        settings = _with_network(settings, levels=levels)
    settings = with_defaults(settings, game, found := _profile(game, settings))
    if given and "hold" not in asked and (found.hold or 1) > settings.network.hold:
        remark(
            "init_hold",
            f"The league takes network.hold = {settings.network.hold} from {settings.init}. This "
            f"game looks real-time, so --set network.hold={found.hold} may learn faster.",
        )
    model = Model(game.seats, settings.network, settings.seed)
    if given is not None:
        try:
            model.load_state_dict(given.state_dict())
        except RuntimeError as error:
            raise UsageError(
                f"{settings.init} does not fit this game's observations. Use a model of this game."
            ) from error
    return settings, model


def _measured(request: Request, stored: Settings, settings: Settings, game: Game) -> Settings:
    """Fills in `learner.moves`, which only a league of format 1 is stored without."""
    learner, is_format_1 = settings.learner, stored.learner.moves is None
    if learner.moves is not None and not is_format_1:
        return settings
    found = _profile(game, settings)
    if is_format_1 and "entropy" not in (merge(*request.layers).get("learner") or {}):
        learner = with_format_1_entropy(learner, found)
    return settings.model_copy(update={"learner": with_moves(learner, found)})


def _profile(game: Game, settings: Settings) -> Profile:
    """Profiles the game with a fixed seed, so that every league seed gets the same settings."""
    return retry(partial(profile, game, settings.game, 0, settings.budget.time))


def _copy_teachers(
    settings: Settings, game: Game, checkpoint: Checkpoint, store: Writer, trust: bool
) -> None:
    """Copies each teacher's model into the league, which then no longer needs the file."""
    wanted = {settings.learner_of(name).teacher for name in settings.players}
    checkpoint.teachers = {
        source: key for source, key in checkpoint.teachers.items() if source in wanted
    }
    for source in sorted(filter(None, wanted)):
        key = checkpoint.teachers.get(source) or store.put(read_model(source))
        model = open_model(store.weights(key), source, game.seats, trust)
        if model.search or model.temperature != 1:
            remark(
                "plain_teacher",
                f"The teacher {source} teaches by its plain network, without search or a "
                "temperature. To learn from a search, `distill` it, and name the student.",
            )
        if (levels := model.settings.levels) != settings.network.levels:
            raise UsageError(
                f"The teacher {source} has network.levels = {levels}, and the league has "
                f"{settings.network.levels}. Use a teacher of the same kind, or start a new league."
            )
        checkpoint.teachers[source] = key


def _with_network(settings: Settings, **changes: Any) -> Settings:
    return settings.model_copy(update={"network": settings.network.model_copy(update=changes)})


def _identity(settings: Settings) -> dict[str, Any]:
    """The settings that cannot change in a league. A file that they name may still move."""
    learners = settings.learner, *map(settings.learner_of, settings.players)
    return (
        game_identity(settings)
        | {"learner.algorithm": ", ".join(sorted({each.algorithm for each in learners}))}
        | {f"network.{key}": value for key, value in settings.network}
        | {"network.encoder": short_name(settings.network.encoder)}
        | {"seed": settings.seed, "init": settings.init and Path(settings.init).name}
    )


def game_identity(settings: Settings) -> dict[str, Any]:
    game = settings.game.model_dump(
        exclude={
            "fixed",
            "max_moves",
            "perfect_information",
            "worker_timeout",
            "max_fault_rate",
            "illegal_moves",
        }
    )
    name = game_slug(game["name"]) if game["name"].startswith("pettingzoo:") else game["name"]
    return {f"game.{key}": value for key, value in game.items()} | {"game.name": short_name(name)}


def _refuse_differences(request: Request, stored: dict[str, Any], asked: dict[str, Any]) -> None:
    lines = [
        f"  {key}: {stored[key]!r:.600} in the league, {value!r:.600} now"
        for key, value in asked.items()
        if stored[key] != value
    ]
    if lines:
        raise UsageError(
            "\n".join([f"The league in {request.league} cannot go on with these changes:", *lines])
            + "\nUndo them, or start another league with -l DIR."
        )
