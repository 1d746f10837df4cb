# What a task gets unless a file of its own name says otherwise.
name: ???
title: null # its name
position: 100 # among the columns of a table
budget: null # H, the k of the tables; null: the fewest draws that an instance has
draws: 20 # K_max, the draws per instance
max_tokens:
  plain: 2048
  thinking: 32768
# Table 11's columns, each with the granularity that it counts.
granularities: {}
# How far `verify --rescore` lets a table cell move. null: no draw's verdict may change at all.
cell_tolerance: null
options: {}
