# @package _global_
# Section 5: 24 configurations on five tasks. Table 4's draws and caps are in conf/task/.
sweep:
  tasks: [molecule, repair, bugs, diagnosis, evidence]
  models: [deepseek-v4-flash, glm-4.7, qwen3.6-27b, qwen3.6-35b-a3b]

temperature: [0.6, 1.0, 1.2]
thinking: [false, true]
connections: 128
