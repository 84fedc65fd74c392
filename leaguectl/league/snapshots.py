"""Snapshot rules: when an active player is frozen into the league's history."""

from collections.abc import Callable

from leaguectl.config.settings import PlayerSettings
from leaguectl.league.matchmaking import MatchContext


def by_steps(context: MatchContext, settings: PlayerSettings, phase: int) -> bool:
    """Each time that its steps pass a multiple of `phase`."""
    return context.me.steps // phase > context.me.phase_start // phase


def by_phase(context: MatchContext, settings: PlayerSettings, phase: int) -> bool:
    """After two phases, or after one if it beats all its targets (Vinyals et al. 2019).

    A main exploiter's targets are the live mains; the other roles' are all snapshots.
    """
    trained = context.me.steps - context.me.phase_start
    if not phase <= trained < 2 * phase:
        return trained >= phase
    if settings.role == "main_exploiter":
        targets = [main.id for main in context.active("main")]
    else:
        targets = context.snapshots()
    return bool(targets) and bool(context.scores(targets).min() > settings.target_score)


SNAPSHOT_RULES: dict[str, Callable[[MatchContext, PlayerSettings, int], bool]] = {
    "steps": by_steps,
    "phase": by_phase,
}
