defaults:
  - default
  - _self_

title: Molecule design
position: 1
definition:
  attempt: One molecule, as SMILES
  validation: "It parses in RDKit. Quality: it is within every range"
  outcome: The Bemis-Murcko scaffold of an on-spec molecule
  utility: Number of distinct scaffolds
  limit: one SMILES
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
