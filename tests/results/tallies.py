def tallies(results):
    """Wins, draws and losses by pair of names."""
    counts, names = results.counts, results.names
    columns = counts.first, counts.second, counts.wins, counts.draws, counts.losses
    return {(names[a], names[b]): tuple(rest) for a, b, *rest in zip(*columns, strict=True)}
