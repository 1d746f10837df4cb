defaults:
  - task: default
  - executor: local
  - _self_

edition: null # paper
source: null # the pinned download
instances: null # all

coder: null # a model, for a task that needs one to prepare; as `generate` takes in model=
base_url: null # its address
