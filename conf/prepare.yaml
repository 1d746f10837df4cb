# `vtc prepare --help` shows each of these settings with its comment.

defaults:
  - task: default # Names the task. The command's first argument sets it.
  - executor: local # Says whether the work runs on this machine (local) or on a cluster (ray).
  - _self_

edition: null # Names the set of instances to build. Without it, the paper's are built.
source: null # Names the data to build the edition from. Without it, the data is downloaded.
instances: null # Lists the ids of the instances to build. Without it, all are built.

# Names a model that helps to prepare a task that needs one, such as diagnosis. It is written like
# model= of `vtc generate`.
coder: null
base_url: null # Gives the address of that model's server.
