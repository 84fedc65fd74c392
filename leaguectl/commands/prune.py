"""`prune`: frees disk by dropping the weights of old snapshots. Every result and rating stays."""

from dataclasses import dataclass
from pathlib import Path

from leaguectl.league.fitting import standings
from leaguectl.store.database import Checkpoint
from leaguectl.store.folder import Folder
from leaguectl.store.writer import Writer


@dataclass(frozen=True)
class Pruning:
    pruned: list[str]
    kept: dict[str, str]
    """Why each remaining snapshot keeps its weights."""
    bytes_freed: int
    dry_run: bool


def prune(league: Path, keep: int, dry_run: bool = False) -> Pruning:
    """Drops all snapshots but those of `_spared`. A dry run works while a trainer does."""
    checkpoint = (folder := Folder(league)).read()
    if dry_run:
        return _drop(folder, checkpoint, keep, dry_run)
    with Writer(league) as writer:
        checkpoint = writer.checkpoint or checkpoint
        pruning = _drop(writer, checkpoint, keep, dry_run)
        writer.commit_removal(checkpoint)
    return pruning


def _drop(folder: Folder, checkpoint: Checkpoint, keep: int, dry_run: bool) -> Pruning:
    """Prunes `checkpoint` in memory. A file that another player shares is not freed."""
    roster, reasons, before = checkpoint.state.roster, _spared(checkpoint, keep), checkpoint.keys()
    snapshots = [p.name for p in roster if p.kind == "historical" and p.parent and p.weights]
    pruned = [name for name in snapshots if name not in reasons]
    for name in pruned:
        roster.update(name, weights=None, source=None, matchable=False)
    files = (folder.weights_file(key) for key in before - checkpoint.keys())
    freed = sum(file.stat().st_size for file in files if file.is_file())
    kept = {name: reasons[name] for name in snapshots if name in reasons}
    return Pruning(pruned, kept, freed, dry_run)


def _spared(checkpoint: Checkpoint, keep: int) -> dict[str, str]:
    """The players that keep their weights, each with its weightiest reason."""
    roster, counters = checkpoint.state.roster, checkpoint.state.counters
    named = list(checkpoint.settings["rating"]["pins"])
    for learner, settings in checkpoint.settings["players"].items():
        for key, rule in settings["opponents"].items():
            named.append(rule.get("name"))
            if (kind := rule.get("rule", key)) in ("window", "nash"):
                pool = roster.pool("historical", learner if kind == "window" else None)
                named += [roster[i].name for i in pool[-rule["size"] :]]

    learners = {player.parent for player in roster if player.kind == "historical"} - {None}
    newest = [roster[i].name for p in learners for i in roster.pool("historical", p)[::-1][:keep]]
    if keep:  # A run's last snapshot is in no pool.
        newest += {p.parent: p.name for p in roster if p.kind == "historical"}.values()
    newest += [p.name for p in roster if p.kind == "historical" and p.parent is None]  # Retired.
    table = standings(checkpoint.state, checkpoint.settings["rating"]).players
    reasons = {
        "best": [counters.best],
        "named in the settings": named,
        "in the Nash mixture": [player.name for player in table if player.nash_weight > 0],
        "among the newest": newest,
        "awaiting first games": [player.name for player in roster if player.id >= counters.placed],
    }
    return {name: why for why, names in reversed(reasons.items()) for name in names if name}
