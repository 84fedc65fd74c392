"""Returns, losses, the learner and imitation."""
