"""Importing, trusting, watching and timing the Python code that users name."""
