# Toward `geister-classic`, stage 3 of 5.
extends: geister
init_from: runs/geister-runner
keep_checkpoints: 30
pool:
  share: 0.14
  agents: [heuristic, runner, bluffer]
network:
  move_kinds: true
ppo:
  num_envs: 2048
  n_steps: 40
  batch_size: 4096
  keep_by_lot: true
  muon_learning_rate: 0.008
  learning_rate: 0.0008
  vf_coef: 7
  ent_coef: 0.05
  set_up_ent_coef: 0.5
evaluation:
  games: 200
