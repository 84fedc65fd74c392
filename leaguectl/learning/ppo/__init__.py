"""Regularised PPO."""
