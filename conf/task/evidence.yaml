defaults:
  - default
  - _self_

title: Evidence search
position: 5
definition:
  attempt: One to three queries, then one to five of 15 passages
  validation: "Both calls are well formed. Quality: share of gold passages"
  outcome: The aspects that selected gold passages support
  utility: Weighted share of the aspects
  limit: 3 queries; 5 passages
budget: 10
draws: 20
paper_instances: 739
