"""Networks, action distributions, bots, the model file and the opponent cache."""
