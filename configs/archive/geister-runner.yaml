# Toward `geister-classic`, stage 2 of 5, after `fantomes train geister`. It ran on two ranks, for 93M steps.
# Stage 1 learns from `heuristic` that a ghost rushing at it is red, and then loses to any blue that rushes.
extends: geister
init_from: runs/geister
total_steps: null
minutes: 16
pool:
  agents: [runner, runner, random] # these two move without regard to colour, so they teach no false tell
ppo:
  muon_learning_rate: 0.008
  learning_rate: 0.0008
  ent_coef: 0.09
  final_ent_coef: 0.03
evaluation:
  opponent: runner
  games: 300
