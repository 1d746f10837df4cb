# What a task gets unless a file of its own name says otherwise.
name: ???
title: null # its name
position: 100 # among the columns of a table
definition: null # its row of Tables 1 and 4
budget: null # H, the k of the tables; null: the fewest draws that an instance has
draws: 20 # K_max, the draws per instance
paper_instances: null # of the paper edition, for a dry run before it is prepared
chain:
  budget: 5 # the attempts in a chain
  # What a later attempt is shown: so many of the latest submissions, each cut to this length.
  submissions: 20
  characters: 4000
max_tokens:
  plain: 2048
  thinking: 32768
# Table 11's columns, each with the granularity that it counts.
granularities: {}
# How far `verify --rescore` lets a table cell move. null: no draw's verdict may change at all.
cell_tolerance: null
# For each earlier version of the scorer, the last version of vtc that had it.
earlier_scorers: {}
# A scorer that takes longer over one answer is taken to hang.
answer_seconds: 120
options: {}
