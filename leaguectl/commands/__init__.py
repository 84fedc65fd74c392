"""What each command does, a file each. `cli` and `api` parse, call these, and show the result."""
