# Ludicitude with a key, two jumps and 3 dice. Made `pacman-teleport` and `ghosts-teleport`.
game: ludicitude
rules:
  teleport: true
total_steps: 30_000_000
checkpoint_every: 5_000_000
temperature: 0 # nothing is hidden, so mixing moves gains nothing
opponent: pool # in self-play alone, the weaker side never learns to punish a mistake
pool:
  share: 0.45
  every: 1_000_000
  agents: [random, heuristic]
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
