# @package _global_
# The chains of the reference release and their control, on one random instance of each task.
defaults:
  - reference
  - _self_

sweep:
  per_task:
    molecule: {limit: 1}

limit: 1
temperature: 1.0
arm: [chain, control]
