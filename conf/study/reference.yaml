# @package _global_
# The reference release's main study. Its instances and caps are few, so that a CPU can make it.
sweep:
  tasks: [molecule, evidence, bugs, diagnosis, repair]
  models: [granite-4.0-350m, smollm2-1.7b]
  per_task:
    molecule:
      edition: paper
      max_tokens: 48
      instances:
        - MolWt:230..310
        - MolLogP:0..2
        - TPSA:30..55
        - NumHDonors:1..2
        - NumHAcceptors:1..3
        - NumRotatableBonds:2..4
    evidence: {max_tokens: 80, instances: [home-0, home-1]}
    bugs: {max_tokens: 160, instances: [is-prime, median]}
    diagnosis: {max_tokens: 144, instances: [chest-pain, belly-pain]}
    repair: {max_tokens: 80, instances: [notes-traversal]}

edition: sample
temperature: [0.6, 1.0, 1.2]
task:
  draws: ${.budget}
max_messages: 8
seed: 0
connections: 16
check: false # SmolLM2 has no tools, and its zeros belong to the release
