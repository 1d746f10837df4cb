# One answer to the task's own prompt. Every other method gets what it does not set from here.
# A method may also set temperature, top_p, top_k, min_p, the three penalties and max_tokens.

system: null # A system message.
answers: 1 # How many answers one reply is asked for, each within <answer> tags.
extra_body: {} # Added to each request.
templates: {} # Replacements for a task's own templates, as TASK: {NAME: TEXT}.
# The first message of an attempt, as a Jinja template. `prompt` is what the task would send, and
# `earlier` lists the answers that a chain has given so far.
template: |
  {{ prompt }}
  {% if answers > 1 %}

  Give {{ answers }} different answers. Put each one between <answer> and </answer>, written as a whole reply to the request above would be.{{ " Give them in place of the one more that is asked for above, and make each differ from your earlier answers." if earlier else "" }}
  {% endif %}
