"""The settings, their presets, and how layers of them are read and merged."""
