# Ludicitude with hidden information. Made `pacman-fog` and `ghosts-fog`.
extends: ludicitude-pool
rules:
  view_radius: 2
  hidden_objectives: true
temperature: 1 # with hidden information, a deterministic policy is exploitable
threads: 1
network:
  dice: true
evaluation:
  games: 0
stages:
  - total_steps: 10_000_000
  # The magnet keeps self-play from cycling, so that the final policy is harder to exploit.
  - total_steps: 28_000_000
    pool: {share: 0.3, every: 3_000_000}
    ppo:
      muon_learning_rate: 0.007
      gamma: 0.997
      gae_lambda: 0.8
      ent_coef: 0.08
      final_ent_coef: 0.03
      magnet_coef: 0.5
      magnet_memory: 10
