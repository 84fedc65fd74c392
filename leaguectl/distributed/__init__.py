"""The same league on Ray.

On the driver, `runner.RayRunner` moves each job (`attempt`) between the rollout actors
(`rollout_pool`) and its player's learner (`learner_group`). On the nodes run `rollout_actor`,
`learner_actor` and `inference_actor`. Weights and unrolls travel through `object_store`, and users'
files through `code_upload`.
"""
