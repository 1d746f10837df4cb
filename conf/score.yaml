defaults:
  - executor: local
  - _self_

edition: null # the one that each draw names, else paper
