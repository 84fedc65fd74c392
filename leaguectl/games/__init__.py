"""Built-in games, adapters for other libraries, worker processes and game trees."""
