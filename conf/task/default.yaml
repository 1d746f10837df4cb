# What a task gets unless a file of its own name says otherwise.
name: ???
title: null # its name
position: 100 # among the columns of a table
definition: null # its row of Tables 1 and 4
budget: null # H, the k of the tables; null: the fewest draws that an instance has
draws: 20 # K_max, the draws per instance
paper_instances: null # of the paper edition, for a dry run before it is prepared
# Sets a chain's length (task.chain.budget), how many earlier answers an attempt sees
# (task.chain.submissions), and the length that each is cut to (task.chain.characters).
chain:
  budget: 5 # the attempts in a chain
  # What a later attempt is shown: so many of the latest submissions, each cut to this length.
  submissions: 20
  characters: 4000
# Caps a reply without thinking (task.max_tokens.plain) and with it (task.max_tokens.thinking).
max_tokens:
  plain: 2048
  thinking: 32768
total_weight: null # of all outcomes that an instance can have, if that is known
# Table 11's columns, each with the granularity that it counts.
granularities: {}
# How far `verify --rescore` lets a mean over draws move. null: no draw's verdict may change at all.
cell_tolerance: null
# For each earlier version of the scorer, the last version of vtc that had it.
earlier_scorers: {}
# A scorer that takes longer over one answer is taken to hang.
answer_seconds: 120
options: {} # Holds the task's own settings, which its file in conf/task lists.
# What the report says about the task.
explanations:
  steps: null # what happens in an attempt
  outcomes: null # when two outcomes are distinct, and what VTC then is
  nouns: null # for outcomes that are equal shares, as in "3 of 4 bug classes"
  reply: null # what a draw's output is, if not the model's reply
  baselines: {} # what each baseline does, as the rest of a sentence that starts with its name
# What each status means, for the report.
statuses:
  ok: The draw has a valid outcome.
  no_valid_outcome: The reply has no valid outcome.
  no_answer_tags: The reply was asked for several answers, and has none between <answer> tags.
  wrong_answer: The authors of the benchmark judged the answer wrong.
  unfinished_thinking: The reply ends while the model is still thinking, so it has no answer.
  counted_as_empty: The draw had an error or was missing, and the user chose to count it as failed.
  scorer_crashed: The scorer crashed twice on this reply.
  scorer_timed_out: The scorer ran out of time twice on this reply.
