"""PettingZoo's AEC and parallel environments as batched games."""
