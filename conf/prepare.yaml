# `vtc prepare --help` shows each of these settings with its comment.

defaults:
  - task: default # The task, which the command's first argument names.
  - executor: local # Where the work runs: local or ray.
  - _self_

edition: null # The name of the set of instances to build. Without it, paper.
source: null # The data to build it from. Without it, the pinned download.
instances: null # A list of the instances to build. Without it, all.

coder: null # A model, for a task that needs one to prepare, as `generate` takes in model=.
base_url: null # That model's address.
