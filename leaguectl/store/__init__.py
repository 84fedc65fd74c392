"""The league folder."""
