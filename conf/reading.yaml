# How files of other tools are read. docs/own-draws.md explains each.
errors: refuse # or empty: count a draw with an error as a failed attempt
outcome: answer # distinct passing answers; or pass, which gives pass@k
scorer: null # of an Inspect log that has several
