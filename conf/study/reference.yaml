# @package _global_
# The reference release: each descriptor once alone and twice in a pair.
defaults:
  - override /task: molecule

temperature: [0.6, 1.2]
draws: 20
seed: 0
instances:
  - MolWt:230..310
  - MolLogP:0..2
  - TPSA:30..55
  - NumHDonors:1..2
  - NumHAcceptors:1..3
  - NumRotatableBonds:2..4
  - MolWt:310..350+MolLogP:2..3
  - MolWt:350..440+NumRotatableBonds:5..7
  - MolLogP:3..4.5+NumHDonors:0..1
  - TPSA:55..75+NumHAcceptors:3..4
  - TPSA:75..105+NumHDonors:2..3
  - NumHAcceptors:1..3+NumRotatableBonds:4..5
