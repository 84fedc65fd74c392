"""What all packages share: the Game and Policy protocols, spaces, jobs, metrics and errors."""
