defaults:
  - task: default
  - executor: local
  - _self_

edition: null # paper
source: null # the pinned download
instances: null # all
