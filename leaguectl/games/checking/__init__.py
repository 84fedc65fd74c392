"""Random play that tests a game against the protocol, and notices edits to its rules."""
