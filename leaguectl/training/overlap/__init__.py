"""Training in which actor processes play the next jobs while the trainer learns from the last."""
