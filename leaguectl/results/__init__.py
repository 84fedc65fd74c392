"""Reading files of game results from anywhere."""
