# The third stage, after `geister-runner`. `geister-league` goes on from it.
game: geister
init_from: runs/geister-runner
total_steps: 200_000_000
checkpoint_every: 10_000_000
keep_checkpoints: 30
temperature: 0.5
threads: 1
opponent: pool
pool:
  share: 0.14
  every: 10_000_000
  agents: [heuristic, runner, bluffer]
network:
  width: 320
  move_kinds: true
ppo:
  num_envs: 2048
  n_steps: 40
  batch_size: 4096
  keep: 0.25
  keep_by_lot: true
  muon_learning_rate: 0.008
  learning_rate: 0.0008
  gae_lambda: 0.75
  vf_coef: 7
  belief_coef: 0.2
  ent_coef: 0.05
  final_ent_coef: 0.02
  set_up_ent_coef: 0.5
evaluation:
  games: 200
