"""Players, payoff, matchmaking and jobs. No torch, no files."""
