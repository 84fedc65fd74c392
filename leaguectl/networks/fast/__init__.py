"""Forward and backward passes in NumPy and Numba, each held equal to its torch module."""
