# @package _global_
# The reference release's chains and their control.
defaults:
  - reference
  - _self_

sweep:
  per_task:
    molecule: {instances: ["NumHAcceptors:1..3"]}
    bugs: {instances: [is-prime]}
    diagnosis: {instances: [chest-pain]}

temperature: 1.0
arm: [chain, control]
