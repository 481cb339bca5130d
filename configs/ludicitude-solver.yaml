# Ludicitude taught by the solver: a start for any variant with nothing hidden.
extends: ludicitude-pool
threads: 1
pool:
  agents: [perfect, perfect, heuristic]
network:
  tactics: true
ppo:
  batch_size: 2048
  solver_coef: 5
  vf_coef: 0 # the solver gives the values
  ent_coef: 0.1
evaluation:
  games: 0
