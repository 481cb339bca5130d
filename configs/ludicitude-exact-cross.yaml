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
  # Many moves hold a draw. Larger rollouts let PPO pick those among them that lead a weak Pacman to err.
  - total_steps: 3_000_000
    seed: 1
    pool: {every: 100_000_000, share: 1}
    ppo:
      num_envs: 2048
      n_steps: 8
      batch_size: 2048
      refutation_coef: 20
      gae_lambda: 0.85
      learning_rate: 0.0002
      muon_learning_rate: 0.0015
      decay_share: 1
      ent_coef: 0.01
      final_ent_coef: 0
  # Low learning rates correct the mistakes that the third stage adds.
  - total_steps: 4_000_000
    seed: 2
    pool: {every: 100_000_000, share: 1}
    ppo:
      num_envs: 1024
      n_steps: 8
      batch_size: 1024
      refutation_coef: 100
      gae_lambda: 0.85
      learning_rate: 0.0001
      muon_learning_rate: 0.0008
      decay_share: 1
      ent_coef: 0
      final_ent_coef: 0
  # The last mistakes are rare. The buffer keeps them for several passes over the deals, at ever lower rates.
  - total_steps: 1_500_000
    seed: 3
    pool: {every: 100_000_000, share: 1}
    ppo:
      num_envs: 256
      n_steps: 8
      batch_size: 512
      refutation_coef: 1000
      refutation_keep: 0.002
      gae_lambda: 0.85
      learning_rate: 0.00004
      muon_learning_rate: 0.00025
      weight_decay: 0
      decay_share: 1
      ent_coef: 0
      final_ent_coef: 0
  - total_steps: 4_000_000
    seed: 4
    pool: {every: 100_000_000, share: 1}
    ppo:
      num_envs: 256
      n_steps: 8
      batch_size: 512
      refutation_coef: 1000
      refutation_keep: 0.002
      gae_lambda: 0.85
      learning_rate: 0.000008
      muon_learning_rate: 0.00005
      weight_decay: 0
      decay_share: 1
      ent_coef: 0
      final_ent_coef: 0
