"""Rating maths, as pure functions on arrays."""
