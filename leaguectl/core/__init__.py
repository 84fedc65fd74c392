"""The two protocols, shared records, settings and errors."""
