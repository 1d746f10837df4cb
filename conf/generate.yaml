defaults:
  - task: default
  - model: default
  - executor: local
  - _self_
  - study: null

# What a study runs unless task= or model= names one or a list.
sweep:
  tasks: []
  models: []
  per_task: {} # settings for one task. Those on the command line still win

edition: null # paper
instances: null # all
limit: null # for a pilot: so many of the instances, or a share of them such as 25%
source: null # a baseline's data, if it needs any
prompts: null # a folder of templates that replace the task's own

temperature: 1.0 # one value or a list; null: not set
thinking: false # one value or a list
reasoning_effort: null # minimal, low, medium, high, xhigh or max; null: medium for a hosted model
arm: main # or chain or control, or a list
draws: null # for an instance, or in a chain; null: the task's draws, or its chain's budget
chains: 3 # for an instance. The control has as many draws as all of them
max_tokens: null # the task's cap for the thinking mode
max_messages: null # in an attempt with tools, if fewer than the task allows
top_p: 0.95 # null: not set
seed: null # if set, each draw gets its own seed, derived from this one

base_url: null # the provider's own variable, else model.address
connections: 16 # requests in flight
request_seconds: 21600 # for providers with an OpenAI-style client
request_retries: 2 # of one request, with Inspect's back-off
rounds: 2 # passes over the missing draws that gain none, before a run gives up

# Checks of the disk and the server before the first draw. null: all that need no request to the
# model, and the rest before a run of at least `long_run` draws.
check: null
long_run: 500

price: {input: null, output: null} # of a million tokens, for the estimate of a dry run

out: output
score: true
bootstrap: {} # its resamples and seed, as for `vtc coverage`
