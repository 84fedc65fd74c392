"""The same league on Ray.

On the driver, `crew.RayCrew` moves each job (`flight`) between the rollout actors (`pool`) and its
player's learner (`team`). On the nodes run `rollout`, `learner` and `inference`. What travels
between them is in `cargo` and `shipping`.
"""
