defaults:
  - bootstrap
  - _self_

release: null # the reference release
k: null # each task's headline budget
out: output/exhibits # for figures, and for all that `all` writes
