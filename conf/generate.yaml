# `vtc generate --help` shows each of these settings with its comment.

defaults:
  - task: default # Names the task, a list of tasks, or a .py file that defines one.
# Names the model as PROVIDER/NAME or by its file in conf/model. It can also be a list, or baseline
# for the task's baselines.
  - model: default
  - executor: local # Says whether scoring runs on this machine (local) or on a cluster (ray).
  - _self_
  - study: null # Names a file in conf/study, which gives several of these settings at once.

# Lists a study's tasks (sweep.tasks) and models (sweep.models), and its settings for single tasks
# (sweep.per_task). Other settings on the command line take precedence.
sweep:
  tasks: []
  models: []
  per_task: {}

edition: null # Names the set of instances to use. Without it, the paper's are used.
instances: null # Lists the ids of the instances to draw on. Without it, all are used.
limit: null # Draws on only this many random instances, or on a share such as 25%, as a pilot.
source: null # Names the file of data that a baseline draws from, if it needs one.
prompts: null # Names a folder of Jinja templates that replace the task's own of the same names.
# Chooses how the model is asked: plain, list, verbalized, a .yaml file of your own, or a list of
# these.
method: plain

temperature: 1.0 # Gives the sampling temperature, or a list of them. With null, none is sent.
thinking: false # Says whether the model thinks before it answers. [false,true] runs both.
# Says how hard the model thinks: none, minimal, low, medium, high, xhigh or max. Without it, a
# hosted model with thinking=true gets medium.
reasoning_effort: null
# Chooses independent draws (main), chains in which each attempt sees the earlier answers (chain),
# as many independent draws as the chains have (control), or a list of these.
arm: main
# Gives the number of draws of each instance, or in each chain. Without it, the task's usual number
# is drawn.
draws: null
chains: 3 # Gives the number of chains for each instance.
# Gives the most tokens that a reply may have, or a list of such caps to compare. Without it,
# task.max_tokens applies.
max_tokens: null
max_messages: null # Lowers the number of messages that an attempt with tools may have.
top_p: 0.95 # Gives the top-p for sampling, or a list of values to compare. With null, none is sent.
top_k: null # Gives the top-k for sampling, or a list of values. Without it, model.top_k applies.
min_p: null # Gives the min-p for sampling, or a list of values to compare.
repetition_penalty: null # Gives the repetition penalty, or a list of values to compare.
presence_penalty: null # Gives the presence penalty, or a list of values to compare.
frequency_penalty: null # Gives the frequency penalty, or a list of values to compare.
seed: null # Sends a seed with each request. Each draw gets its own, derived from this one.

# Gives the address of the model's server. Without it, the provider's environment variable or
# model.address is used.
base_url: null
connections: 16 # Says how many requests are sent at once.
request_seconds: 21600 # Says how many seconds a request to an OpenAI-style server may take.
request_retries: 2 # Says how often a failed request is sent again, after a growing pause.
rounds: 2 # Says how many times a run tries its missing draws without progress before it stops.

dry_run: false # With true, it only lists the runs and estimates their cost.
# With true, it only checks the editions, the disk and the server, and draws nothing. With false, it
# draws without those checks. Otherwise it checks first, and then draws.
check: null
long_run: 500 # Makes a run of at least this many draws test thinking and a tool call first.

# Gives the prices of a million tokens, as price.input and price.output. A dry run and max_cost use
# them.
price:
  input: null
  output: null
max_cost: null # Stops the run before its draws, with any earlier ones, could cost more than this.

out: output # Names the folder for draws, scores and logs.
export: null # Writes the requests to this file in OpenAI's batch format, and sends none.
score: true # Says whether the draws are scored at the end.
interval: gaffke # Chooses the method for the result's intervals: gaffke, student or percentile.
bootstrap: {} # Says how percentile intervals are made, with bootstrap.resamples and bootstrap.seed.
