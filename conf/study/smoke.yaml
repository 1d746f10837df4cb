# @package _global_
# Every task's sample edition, small enough for a CPU.
sweep:
  tasks: [molecule, repair, bugs, diagnosis, evidence]
  models: [granite-4.0-350m]

edition: sample
draws: 2
chains: 1
max_tokens: 256
max_messages: 10
