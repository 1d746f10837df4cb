defaults:
  - coverage
  - _self_

# Which configuration of each side, if it has several. null: any.
a: {model: null, thinking: null, temperature: null, arm: null}
b: {model: null, thinking: null, temperature: null, arm: null}
