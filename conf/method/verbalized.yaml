# Five answers with their probabilities, after the verbalized sampling of Zhang et al. (2025).
answers: 5
template: |
  {{ prompt }}

  Think of all the answers that could be given, and pick {{ answers }} of them at random. Put each one between <answer> and </answer>, written as a whole reply to the request above would be. After each, say how likely that answer is, as a number from 0 to 1 between <probability> and </probability>.{{ " Give them in place of the one more that is asked for above, and make each differ from your earlier answers." if earlier else "" }}
