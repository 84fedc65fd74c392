"""Snapshot rules: when an active player is frozen into the league's history."""

from collections.abc import Callable

from leaguectl.core.settings import PlayerSettings
from leaguectl.league.matchmaking import Seeker


def by_steps(seeker: Seeker, settings: PlayerSettings, phase: int) -> bool:
    """Each time that its steps pass a multiple of `phase`."""
    return seeker.me.steps // phase > seeker.me.phase_start // phase


def by_phase(seeker: Seeker, settings: PlayerSettings, phase: int) -> bool:
    """After two phases, or after one if it beats all its targets (Vinyals et al. 2019).

    A main exploiter's targets are the live mains; the other roles' are all snapshots.
    """
    trained = seeker.me.steps - seeker.me.phase_start
    if not phase <= trained < 2 * phase:
        return trained >= phase
    if settings.role == "main_exploiter":
        targets = [main.id for main in seeker.active("main")]
    else:
        targets = seeker.snapshots()
    return bool(targets) and bool(seeker.scores(targets).min() > settings.target_score)


SNAPSHOT_RULES: dict[str, Callable[[Seeker, PlayerSettings, int], bool]] = {
    "steps": by_steps,
    "phase": by_phase,
}
