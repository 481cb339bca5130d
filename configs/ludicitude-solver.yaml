# Ludicitude with distillation from the solver: a base config for any variant with nothing hidden.
extends: ludicitude-pool
threads: 1
pool:
  agents: [perfect, perfect, heuristic]
network:
  tactics: true
ppo:
  batch_size: 2048
  solver_coef: 5
  vf_coef: 0 # the value head learns from the solver's exact values instead
  ent_coef: 0.1
evaluation:
  games: 0
