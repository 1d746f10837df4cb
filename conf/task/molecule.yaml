defaults:
  - default
  - _self_

title: Molecule design
position: 1
budget: 20
draws: 50
paper_instances: 164
chain:
  budget: 20
  characters: 500
max_tokens:
  plain: 256
granularities:
  molecule: surface
  scaffold: outcomes
  ring_system: ring_system
options:
  # The support that a specification needs in the source to become an instance.
  min_molecules: 5000
  min_scaffolds: 1000
