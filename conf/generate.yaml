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
source: null # a baseline's data, if it needs any
prompts: null # a folder of templates that replace the task's own

temperature: 1.0 # one value or a list
thinking: false # one value or a list
arm: main # or chain or control, or a list
draws: null # for an instance, or in a chain; null: the task's draws, or its chain's budget
chains: 3 # for an instance. The control has as many draws as all of them
max_tokens: null # the task's cap for the thinking mode
max_messages: null # in an attempt with tools, if fewer than the task allows
top_p: 0.95
seed: null # if set, each draw gets its own seed, derived from this one

base_url: null # the provider's own variable, else model.address
connections: 16 # requests in flight
request_seconds: 21600 # for the openai, openai-api and vllm providers
request_retries: 2 # of one request, with Inspect's back-off
rounds: 2 # passes over the missing draws that gain none, before a run gives up

# Checks of the disk and the server before the first draw. null: all that need no request to the
# model, and the rest before a run of at least `long_run` draws.
check: null
long_run: 500

out: output
score: true
bootstrap: {} # its resamples and seed, as for `vtc coverage`
