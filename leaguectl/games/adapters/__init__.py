"""Other libraries' games behind the Game protocol."""
