format_version: 1
game: geister
rules:
  on_illegal: forfeit
  max_plies: 300
  observability: partial
seed: 0
total_steps: 16
minutes: null
checkpoint_every: 2000000
keep_checkpoints: 5
opponent: pool
role: null
draw_reward: 0.0
init_from: null
temperature: 1.0
device: cpu
threads: 1
precision: auto
network:
  width: 8
  blocks: 1
  symmetry: true
  history: true
  critic_sees_all: false
  value_bound: 1.0
ppo:
  num_envs: 2
  n_steps: 8
  batch_size: 2048
  n_epochs: 1
  keep: 1.0
  learning_rate: 1.0
  muon_learning_rate: 0.01
  weight_decay: 0.03
  decay_share: 0.7
  gamma: 0.997
  gae_lambda: 0.8
  clip_range: 0.2
  ent_coef: 0.05
  final_ent_coef: 0.01
  set_up_ent_coef: 0.5
  vf_coef: 1.0
  belief_coef: 0.1
  max_grad_norm: 1.0
pool:
  size: 1
  every: 2000000
  share: 0.5
  agents:
  - random
evaluation:
  opponent: heuristic
  games: 0
