# Ludicitude, the simple game: 2 dice on `pinwheel`. Self-play PPO with no solver: the baseline to compare with.
game: ludicitude
total_steps: 32_000_000
checkpoint_every: 4_000_000
temperature: 0 # nothing is hidden, so a stochastic policy gains nothing
ppo:
  num_envs: 2048
  n_steps: 16
  batch_size: 4096
  muon_learning_rate: 0.02
  gamma: 0.98 # prefers quick wins
  gae_lambda: 0.6
  vf_coef: 15
  ent_coef: 0.3
  final_ent_coef: 0.05
