"""The learner's defaults for a game whose episodes end at a time limit."""

from leaguectl.config.settings import LearnerSettings, Settings
from leaguectl.core.game import Game, Step
from leaguectl.core.records import Job, Match
from leaguectl.games.uniform import Uniform
from leaguectl.rollout.episodes import EpisodeBatch, Observer
from leaguectl.rollout.play import play

_EPISODES = 4
_ENTROPY = 0.05, 0.01


class _MoveCounter(Observer):
    moves = 0

    def stepped(self, batch: EpisodeBatch, step: Step) -> None:
        self.moves = max(self.moves, batch.tick)


def adapt_to_time_limit(game: Game, settings: Settings) -> LearnerSettings:
    """Where random episodes are all truncated, changes what the user has left unset.

    The horizon becomes half their length: values that look further rest on the bootstrap from
    final states, which no target corrects, and drift off without bound. The entropy is lower: in
    such games of control one move barely shows in the return, and the usual bonus drowns it.
    """
    learner, counter = settings.learner, _MoveCounter()
    longest = min(settings.game.max_moves, round(2 / (1 - LearnerSettings().gamma)))
    rules = settings.game.model_copy(update={"max_moves": longest})
    job = Job(-1, "uniform", (Match("uniform", _EPISODES),), settings.seed)
    outcomes = play(game, rules, job, {"uniform": Uniform(game.seats)}, [counter])
    if outcomes.truncated < _EPISODES:
        return learner
    defaults = {"gamma": max(0.5, round(1 - 2 / counter.moves, 3)), "entropy": _ENTROPY}
    unset = defaults.keys() - learner.model_fields_set
    return learner.model_copy(update={key: defaults[key] for key in unset})
