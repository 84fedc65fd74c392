"""A league around a user's own trainer."""
