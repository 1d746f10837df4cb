defaults:
  - default
  - _self_

title: Diagnosis
position: 4
budget: 5
draws: 20
paper_instances: 302
options:
  vocabulary: null # RRF files, NLM's zip or an OBO file; null: the one in source=
  exact_only: false # leave written diagnoses without an exact match out of the targets
