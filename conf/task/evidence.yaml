defaults:
  - default
  - _self_

title: Evidence search
position: 5
budget: 10
draws: 20
paper_instances: 739
