# @package _global_
# The main study of the reference release. scripts/make-reference says which model does which task.
sweep:
  tasks: [bugs, evidence, diagnosis, repair, molecule]
  models: []
  per_task:
    molecule: {edition: paper, limit: 25%, max_tokens: 256}
    bugs: {max_tokens: 512}
    evidence: {max_tokens: 256}
    diagnosis: {max_tokens: 512, max_messages: 20}
    repair: {max_tokens: 512, max_messages: 12}

edition: sample
temperature: [0.6, 1.0, 1.2]
task:
  draws: ${.budget}
seed: 0
connections: 48
