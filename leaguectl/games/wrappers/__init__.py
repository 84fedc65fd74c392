"""Games that wrap another game: to check it, to stagger its episodes, or to step it in workers."""
