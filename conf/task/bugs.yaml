defaults:
  - default
  - _self_

title: Bug finding
position: 3
budget: 5
draws: 20
max_tokens:
  plain: 8192
# A program near its time limit can get either verdict on another processor.
cell_tolerance: 0.005
