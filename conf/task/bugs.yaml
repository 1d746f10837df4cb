defaults:
  - default
  - _self_

title: Bug finding
position: 3
budget: 5
draws: 20
paper_instances: 188
max_tokens:
  plain: 8192
# A program near its time limit can get either verdict on another processor.
cell_tolerance: 0.005
answer_seconds: 21600 # each program has its own limit
