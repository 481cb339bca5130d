# `ludicitude-exact` on the `cross` board, where most deals are draws. Made `pacman-cross` and `ghosts-cross`.
extends: ludicitude-exact
rules:
  board: cross
stages:
  - total_steps: 2_000_000
  - total_steps: 7_000_000
    pool: {every: 100_000_000}
    ppo:
      num_envs: 512
      n_steps: 8
      batch_size: 512
      refutation_coef: 100
      learning_rate: 0.0005
      muon_learning_rate: 0.004
      decay_share: 1
      ent_coef: 0.01
      final_ent_coef: 0
