defaults:
  - executor: local
  - _self_

edition: null # the one that each draw names, else paper
errors: refuse # or empty: count a draw with an error as a failed attempt
ids: null # a CSV file that maps another harness's `id` to our `instance`
# These replace what the files say, or fill in what they lack.
task: null
model: null
thinking: null
temperature: null
