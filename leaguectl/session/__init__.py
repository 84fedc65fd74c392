"""Opening a league: from a user's request to its settings, its game and its players."""
