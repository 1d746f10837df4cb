defaults:
  - executor: local
  - _self_

release: null # the reference release
# Relative and absolute. Analysis is exact but for the order of additions in the bootstrap.
# A task's `cell_tolerance` bounds rescoring.
analysis_tolerance: 1.0e-12
