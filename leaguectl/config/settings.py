"""Every setting, with its default and one line of help. The docs are generated from these."""

import json
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_EPISODES
from leaguectl.core.search_limit import Search, check_search

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=10**9)]
Positive = Annotated[float, Field(gt=0)]
Skill = Annotated[float, Field(ge=-(10**9), le=10**9)]
Spread = Annotated[float, Field(ge=1e-6, le=10**9)]
Count = Annotated[int, Field(ge=1, le=2**62)]
Whole = Annotated[int, Field(ge=0, le=2**62)]
Schedule = Annotated[
    tuple[Weight, Weight], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else (v, v))
]
"""A value at the start and at the end of the budget. One number means a constant."""

NEEDS_A_MAIN = 'players needs one with role = "main" and a share above 0'
BUILT_IN_REFERENCES = ("fixed", "uniform", "initial")


def check_name(name: str) -> str:
    """Refuses names that leaguectl gives out itself, or that cannot be shown."""
    if name in (*BUILT_IN_REFERENCES, "best") or "@" in name:
        raise ValueError(f"the name {name!r} is reserved, like any with '@'; choose another")
    if not name.strip() or not name.isprintable() or len(name) > 100:
        raise ValueError(f"the name {name!r} must be 1 to 100 printable characters")
    return name


Name = Annotated[str, AfterValidator(check_name)]


def _as_stored(args: dict[str, Any]) -> dict[str, Any]:
    """The first run must give the game the same arguments as a resumed one, which reads them."""
    try:
        stored = json.loads(json.dumps(args, allow_nan=False))
        tomli_w.dumps(stored)
    except (TypeError, ValueError):
        raise ValueError("use only text, finite numbers, booleans, lists and tables") from None
    return stored


def _valid_search(search: Search) -> Search:
    try:
        return check_search(search)
    except UsageError as error:
        raise ValueError(str(error)) from None


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def _sides(value: Any) -> Any:
    if value is None or value == "each":
        return value
    teams = value if isinstance(value, list | tuple) else ()
    if len(teams) < 2 or not all(
        isinstance(team, list | tuple) and team and all(isinstance(name, str) for name in team)
        for team in teams
    ):
        raise ValueError('write "each", or two or more lists of seats, as in [["a", "b"], ["c"]]')
    return value


class GameSettings(Section):
    """The game. `game = "NAME"` is short for `game.name`."""

    name: str
    """A built-in game, `pettingzoo:ID`, `openspiel:STRING`, `file.py:env` or `module:env`."""
    args: Annotated[dict[str, Any], AfterValidator(_as_stored)] = {}
    """Keyword arguments for the game."""
    matrix: list[list[float]] | None = None
    """For the game `matrix`: the row player's payoffs."""
    column_matrix: list[list[float]] | None = None
    """For the game `matrix`: the column player's payoffs, if not the negative of `matrix`."""
    sides: Annotated[list[list[str]] | Literal["each"] | None, BeforeValidator(_sides)] = None
    """The seats of each side by name, or `each` for itself. Read from the names if unset."""
    fixed: str | None = None
    """A bot, a yardstick such as `mcts:100`, or a model to use as the `fixed` player."""
    max_moves: Count = 10_000
    """An episode is truncated after this many moves."""
    paired: bool = False
    """Score two episodes, sides swapped, as one game: for games where the side decides who wins."""
    perfect_information: bool = False
    """Declares that your game hides nothing but the chance to come, so that it may be searched."""
    worker_timeout: Positive = 60
    """Seconds that a worker may spend on one move before it is replaced."""
    max_fault_rate: Annotated[float, Field(ge=0, le=0.5)] = 0
    """The share of episodes that may be dropped because the game or a bot failed in them."""
    illegal_moves: Literal["error", "forfeit", "random"] = "error"
    """A bot's illegal move is an `error`, or becomes a `random` one, or also loses by `forfeit`."""


class Budget(Section):
    """The league's total training. It ends with the first limit reached. With none, it ends
    when [progress stops](learner.md#long-runs)."""

    iterations: Count | None = None
    """Iterations in all."""
    steps: Count | None = None
    """Moves by learners in all."""
    time: Positive | None = None
    """Seconds of training in all."""

    @property
    def is_open(self) -> bool:
        return not (self.iterations or self.steps or self.time)

    def is_below(self, other: "Budget") -> bool:
        """Whether any limit that both have is lower here."""
        pairs = ((limit, getattr(other, key)) for key, limit in self)
        return any(mine and theirs and mine < theirs for mine, theirs in pairs)


class TrickSettings(Section):
    """Planes of the deck that record each trick, whose nth plane is for seat n modulo the seats."""

    start: Whole
    """The place of the first plane, in the flat observation."""
    count: Annotated[int, Field(ge=1, le=1024)]
    """How many tricks there are."""
    planes: Annotated[int, Field(ge=2, le=64)]
    """How many planes each trick has."""


class ItemSettings(Section):
    """Where the cards or other items lie. A new league finds these: see [Networks](networks.md)."""

    count: Annotated[int, Field(ge=1, le=1024)]
    """How many items there are."""
    features: Annotated[list[Whole], Field(min_length=1)]
    """For each feature: its place for the first item, in the flat observation."""
    stride: Count = 1
    """How far a feature of one item lies from that of the next."""
    actions: list[Whole] = []
    """For each kind of action that points at an item: the one that points at the first."""
    suits: Whole = 0
    """For a deck of cards, its suits. With 0, the items' order means nothing."""
    order: Literal["suit", "rank"] = "suit"
    """Whether the deck runs through one `suit` after another, or one `rank` after another."""
    tricks: TrickSettings | None = None

    @model_validator(mode="after")
    def _check_suits(self) -> "ItemSettings":
        if self.suits and self.count % self.suits:
            raise ValueError(f"{self.count} cards do not make {self.suits} equal suits")
        return self


class NetworkSettings(Section):
    """The players' network. It is fixed when the league is created."""

    hidden: Annotated[list[Count], Field(max_length=64)] = [128, 128]
    """Widths of the fully connected layers. Small and continuous games get [64, 64]."""
    encoder: str = "none"
    """What comes before them: `none`, `resnet` for boards and pixels, or `file.py:Module`."""
    channel_axis: Literal["first", "last"] | None = None
    """Where a board's planes lie, for `resnet` and `patterns`. If unset, as the game says."""
    channels: Count = 32
    """Channels of the `resnet` encoder, or of each of the `items`."""
    blocks: Annotated[int, Field(ge=0, le=256)] = 2
    """Residual blocks of the `resnet` encoder, or among the `items`."""
    patterns: bool = False
    """Also show them learned features of each few cells. Boards with nothing hidden get it."""
    lines: Annotated[int, Field(ge=0, le=32)] = 0
    """For games of so many in a row: also show the dense layers where runs are nearly full."""
    memory: Literal["none", "lstm", "gru"] = "none"
    """A recurrent layer after them, as wide as the last."""
    hold: Annotated[int, Field(ge=1, le=1000)] = 1
    """For how many of its seat's moves the player repeats each action. Real-time games get more."""
    levels: Annotated[int, Field(ge=0, le=256)] = 0
    """Each number of a bounded Box action takes so many evenly spaced values. 0 is a Gaussian."""
    items: ItemSettings | None = None
    mirror: list[Whole] | None = None
    """For two seats that value afterstates: the order in which the second reads its observation,
    so that both see alike. It is found in random play, and is [] if they already do."""
    head: str = "linear"
    """What follows them: `linear`, `pointer` for `items`, or `afterstate` for `td`."""
    share: Literal["all", "side", "none"] = "all"
    """Which seats share parameters, where their spaces are equal."""
    critic: Literal["auto", "shared", "opponent", "state"] = "auto"
    """A head on the player's trunk, or a network that also sees all seats or the global state."""

    @property
    def is_dense(self) -> bool:
        """Whether its trunk has no encoder and no memory."""
        return self.encoder == "none" and self.memory == "none"

    @property
    def is_reactive(self) -> bool:
        """Whether each move depends on that move's observation alone."""
        return self.memory == "none" and self.hold == 1

    @property
    def runs_in_numpy(self) -> bool:
        if self.items:
            return self.is_dense and self.head == "pointer" and self.channels % 16 == 0
        return self.is_dense and self.head in ("linear", "afterstate")

    @property
    def values_afterstates(self) -> bool:
        return self.head == "afterstate"


class LearnerSettings(Section):
    """How players learn. A pair of numbers is a [schedule](learner.md#long-runs), from the start of
    training to the end of the budget.

    A new league fits some of these defaults to its game: see [the learner](learner.md#defaults).
    """

    algorithm: str = "ppo"
    """`ppo` learns a policy. `td` learns the value of the position after each move."""
    batch: Count = 4096
    """Steps in an update, roughly. Without `episodes`, they are a job of whole episodes."""
    episodes: Annotated[int, Field(ge=0, le=65_536)] = 0
    """For long episodes: how many are kept running from one update to the next. 0 is off."""
    minibatch: Count = 512
    """Steps in a gradient step, at most."""
    epochs: Count = 2
    """Passes over each batch."""
    learning_rate: Schedule = (3e-3, 3e-5)
    """AdamW's step size."""
    entropy: Schedule = (0.3, 0.15)
    """Weight of the entropy bonus, in deviations of the return, before division by sqrt(moves)."""
    magnet: Schedule = (0.2, 0.2)
    """Weight of the KL pull towards the averaged weights, in the same unit."""
    barrier: Weight = 0.0
    """Weight of the log barrier, as a share of the entropy's. It revives abandoned actions."""
    average: Annotated[float, Field(ge=0, lt=1)] = 0.999
    """The most that an update keeps of the averaged weights, which are the player. 0 is off."""
    gamma: Share = 0.997
    """Discount for each move."""
    trace: Share | None = None
    """Lambda of GAE and V-trace. If unset, from 0.5 to 0.95, by `moves`."""
    moves: Annotated[float, Field(ge=1)] | None = None
    """A seat's decisions in an episode. If unset, it is measured in random play."""
    estimator: Literal["gae", "vtrace"] = "gae"
    """V-trace corrects for older weights. Replayed and asynchronous data always get it."""
    clip: Positive = 0.2
    """PPO's clipping range."""
    value_weight: Weight = 0.5
    """Weight of the value loss."""
    max_grad_norm: Positive = 1.0
    """Gradients are scaled down to this norm."""
    weight_decay: Weight = 0.0
    """AdamW's weight decay."""
    random_start: Annotated[int, Field(ge=0, le=10_000)] = 0
    """In jobs of whole episodes, each one of self-play begins with up to so many random moves."""
    unroll: Count | None = None
    """In a job of whole episodes: update after this many moves of the game, not at the end."""
    sequence: Count = 16
    """Length of the sequences that a recurrent network is trained on."""
    replay: Annotated[int, Field(ge=0, le=64)] = 0
    """How many recent unrolls are kept, and trained on again with each new one."""
    teacher: str | None = None
    """A frozen model to stay close to."""
    teacher_weight: Schedule = (1.0, 0.0)
    """Weight of the KL pull towards the teacher."""


class RuleSettings(Section):
    """One part of a player's matchmaking. A bare number is short for its `weight`."""

    rule: str | None = None
    """The rule's name, if it is not the table's key."""
    weight: Weight = 1.0
    """Share of the player's games, relative to its other rules."""
    draws: Annotated[int, Field(ge=1, le=64)] = 1
    """Opponents drawn for each job."""
    name: str | None = None
    """For `player`: who."""
    size: Count = 10
    """For `window`, `nash` and `near`: how many players to choose among."""
    swap_every: Count | None = None
    """For `window`: keep an opponent for this many steps, instead of for one job."""
    weighting: Literal["squared", "variance", "linear_capped"] = "squared"
    """For `pfsp`: how a score becomes a weight."""
    floor: Share = 0.3
    """For `mains`: below this score against a live main, play its past instead."""


Rule = Annotated[
    RuleSettings, BeforeValidator(lambda v: {"weight": v} if isinstance(v, int | float) else v)
]
Role = Literal["main", "main_exploiter", "league_exploiter"]


class PlayerSettings(Section):
    """An active player. Its role gives the defaults of the other keys."""

    role: Role
    """`main`, `main_exploiter` or `league_exploiter`."""
    share: Weight = 1.0
    """Share of the steps, relative to the other active players."""
    side: Literal[0, 1] | None = None
    """Its side against others; they alternate if unset. Of three or more sides, 0 is alone."""
    opponents: dict[str, Rule] = {}
    """Matchmaking rules by name."""
    snapshot: Literal["steps", "phase"] = "steps"
    """`steps`: at each `snapshot_every`. `phase`: after one to two, once it beats its targets."""
    snapshot_every: Count | None = None
    """The player's own steps in a phase. 50 batches if unset."""
    target_score: Share = 0.7
    """The score against all its targets that ends a phase early."""
    reset: Share = 0.0
    """Chance of starting again after a snapshot."""
    restart: Literal["initial", "main"] = "initial"
    """Where it starts, and starts again: the initial weights, or a softened copy of the main."""
    learner: dict[str, Any] = {}
    """Keys of `[learner]` that differ for this player."""


class ReferenceSettings(Section):
    """A frozen player from outside. A bare string is short for its `source`."""

    source: str
    """A bot (`file.py:act`), a yardstick, a model file, or a league's player (`folder:player`)."""
    search: Annotated[Search, BeforeValidator(_valid_search)] = 0
    """For a model: play each move by a search of this many simulations, or a time like `"0.1s"`."""
    train: bool = True
    """Learners may be matched against it. It is evaluated against in any case."""
    watch: bool = False
    """Reload the model file, as a new version of the player, when it changes."""


Reference = Annotated[
    ReferenceSettings, BeforeValidator(lambda v: {"source": v} if isinstance(v, str) else v)
]


class RatingSettings(Section):
    """TrueSkill."""

    mu: Skill = 0.0
    """A new player's mean."""
    sigma: Spread = 25 / 3
    """A new player's deviation."""
    beta: Spread = 25 / 6
    """Deviation of one game's performance."""
    tau: Weight = 25 / 300
    """Deviation added before each game, so that a rating can follow a learner."""
    draw_probability: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """Chance of a draw between equal players."""
    pins: dict[str, Skill] = {}
    """Ratings held at a value, by player. `uniform` is held at 0 unless given here."""
    sample: Count = 128
    """Games of each job that update the online ratings."""


class PayoffSettings(Section):
    """The recent results that matchmaking reads."""

    decay: Annotated[float, Field(gt=0, le=1)] = 0.95
    """Share of an active player's results kept after each of its jobs."""
    min_games: Positive = 8
    """Recent games before a cell counts. Until then it reads as even."""


class EvalSettings(Section):
    """Evaluation during training."""

    every: Count = 50
    """Iterations between evaluations. Before the first, they fall on 0, 4, 16, ..."""
    games: Annotated[int, Field(ge=1, le=MAX_EPISODES)] | None = None
    """Games against each opponent. If unset, a quarter of a batch, from 8 to 1,024; and at the
    end at least 0.5% of the run's episodes, or 200 if that is fewer."""
    peers: Whole = 2
    """Close pairs played for each new snapshot, and stale cells renewed at each evaluation."""
    audit: Share = 0.1
    """The effort of the audit of `best`, as a share of the training's, on top of it. 0 is off."""


class StopSettings(Section):
    """Training ends once the main's mean return reaches every one of these that is set."""

    fixed: float | None = None
    """Against `fixed`."""
    uniform: float | None = None
    """Against `uniform`."""


class MachineSettings(Section):
    """How the work is done. Automatic choices are stored, so that a resumed run repeats them."""

    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    """Where networks run."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Of the matrix products in training. `auto` takes the fastest that the hardware has: bfloat16,
    or for dense networks on the CPU, 16-bit fixed point."""
    half_opponents: bool = False
    """Run frozen opponents in bfloat16 while collecting."""
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Torch's threads. If unset, one a core, up to 8."""
    workers: Annotated[int, Field(ge=0, le=256)] | None = None
    """Processes that step the game; 0 is none. If unset, `train` starts them where they pay."""
    actors: Annotated[int, Field(ge=0, le=256, multiple_of=2)] | None = None
    """Processes that play the next jobs during an update: an even number, or 0 for none. If
    unset, `train` starts one a core, up to 16, for a long run of a large game."""
    cache_megabytes: Positive = 32
    """Frozen opponents' weights held in memory."""
    commit_every: Weight = 3
    """Seconds between commits to the league's folder."""


class RayLearnerSettings(Section):
    """Where one active player learns."""

    processes: Annotated[int, Field(ge=1, le=1024)] = 1
    """Processes that share each minibatch, through DistributedDataParallel."""
    cpus: Annotated[float, Field(ge=0.01, le=1024)] = 1
    """CPUs for each of them, and so torch's threads."""
    gpus: Share = 0
    """The share of a GPU for each of them."""


class RaySettings(Section):
    """Training with `--ray`. Without it, these are ignored."""

    mode: Literal["sync", "async"] = "sync"
    """`sync` resumes exactly. `async` plays on while the learners learn."""
    actors: Annotated[int, Field(ge=1, le=10_000)] = 4
    """Rollout actors. In `sync` mode each job is cut into this many shards."""
    actor_cpus: Annotated[float, Field(ge=0.01, le=1024)] = 1
    """CPUs for each rollout actor."""
    staleness: Annotated[int, Field(ge=0, le=1024)] = 4
    """In `async` mode: the most updates between the weights that play and those that learn."""
    compress: bool = False
    """Compress unrolls with LZ4 on their way to the learners."""
    learners: dict[str, RayLearnerSettings] = {}
    """By active player. One that is not named gets one process with one CPU."""
    inference_actors: Annotated[int, Field(ge=0, le=1024)] = 0
    """Actors that run the networks for the rollout actors. With 0, each runs its own."""
    inference_cpus: Annotated[float, Field(ge=0.01, le=1024)] = 1
    """CPUs for each inference actor."""
    inference_gpus: Share = 0
    """The share of a GPU for each inference actor."""
    inference_batch: Count = 1024
    """Rows at which an inference actor stops waiting for more requests."""
    inference_wait: Annotated[float, Field(ge=0, le=60)] = 0.002
    """The most seconds that a request waits for others."""
    inference_timeout: Annotated[float, Field(gt=0, le=86_400)] = 15
    """Seconds after which a request is sent again."""
    inference_retries: Annotated[int, Field(ge=0, le=100)] = 3
    """How often it is sent again before training stops."""
    include: list[str] = []
    """Patterns of data files that travel with a game or bot, relative to its file."""
    patience: Annotated[float, Field(gt=0, le=86_400)] = 15
    """Seconds to wait for room on the cluster. Raise it if the cluster has to grow first."""


class Settings(Section):
    """The top level."""

    preset: str = "league"
    """`solo`, `league`, `alphastar`, `selfplay` or `window`. For `train`, the default is `solo`,
    unless you adjust one of `league`'s exploiters."""
    seed: Whole = 0
    """All randomness comes from this and the job's number."""
    init: str | None = None
    """A model to start from."""
    loader: str | None = None
    """Set by `open_league`, in a league around a trainer of your own: what reads its snapshots."""
    show_seat: bool | None = None
    """Your own trainer's observations also hold its seat. Unset: if all sides see the same."""
    game: GameSettings
    budget: Budget = Budget()
    network: NetworkSettings = NetworkSettings()
    learner: LearnerSettings = LearnerSettings()
    players: dict[Name, PlayerSettings]
    references: dict[Name, Reference] = {}
    rating: RatingSettings = RatingSettings()
    payoff: PayoffSettings = PayoffSettings()
    eval: EvalSettings = EvalSettings()
    stop: StopSettings = StopSettings()
    machine: MachineSettings = MachineSettings()
    ray: RaySettings = RaySettings()

    @property
    def has_long_episodes(self) -> bool:
        return self.learner.episodes > 0

    def learner_of(self, player: str) -> LearnerSettings:
        """A player that restarts from the main has few steps to learn in, so smaller batches."""
        common, own, small = self.learner, self.players[player], LearnerSettings()
        values = common.model_dump()
        if own.restart == "main" and common.batch > small.batch:
            values["batch"] = max(common.batch // 4, small.batch)
            values["minibatch"] = max(common.minibatch // 4, min(common.minibatch, small.minibatch))
            values["episodes"] = -(-common.episodes * values["batch"] // common.batch)
            values["epochs"] = max(common.epochs, small.epochs)
        return LearnerSettings.model_validate(values | own.learner)

    @model_validator(mode="after")
    def _check_roster(self) -> "Settings":
        mains = [p for p in self.players.values() if p.role == "main" and p.share > 0]
        if self.players and not mains:
            raise ValueError(NEEDS_A_MAIN)
        if self.game.paired and any(p.side is not None for p in self.players.values()):
            raise ValueError("game.paired needs both sides, so a player cannot have a fixed side")
        counts = (p.learner.get("episodes", self.learner.episodes) for p in self.players.values())
        if any(bool(count) != bool(self.learner.episodes) for count in counts):
            raise ValueError("learner.episodes must be 0 for all players or for none")
        if both := self.players.keys() & self.references.keys():
            raise ValueError(f"{min(both)!r} names both a player and a reference; rename one")
        return self
