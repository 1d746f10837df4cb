# @package _global_
# Appendix B: chains, and a control of as many independent draws.
defaults:
  - paper
  - _self_

temperature: 1.0
arm: [chain, control]
