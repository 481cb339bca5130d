# `ludicitude-exact` where the ghosts must leave Pacman no move. Made `pacman-trap`.
extends: ludicitude-exact
rules:
  capture: trap
network:
  width: 256
stages:
  - total_steps: 3_000_000
  - total_steps: 2_000_000
    pool: {every: 100_000_000}
    ppo:
      num_envs: 1024
      n_steps: 8
      batch_size: 1024
      refutation_coef: 100
      learning_rate: 0.0005
      muon_learning_rate: 0.004
      decay_share: 1
      ent_coef: 0.01
      final_ent_coef: 0
