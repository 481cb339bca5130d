format_version: 1
game: geister
rules:
  on_illegal: forfeit
  max_plies: 30
  observability: partial
seed: 0
total_steps: 512
minutes: null
checkpoint_every: 2000000
keep_checkpoints: 5
opponent: pool
role: null
draw_reward: 0.0
init_from: null
temperature: 0.5
hunch: 1.4
device: cpu
threads: 1
precision: fp32
network:
  width: 8
  blocks: 1
  symmetry: true
  history: true
  critic_sees_all: true
  move_kinds: true
  value_bound: 1.0
ppo:
  num_envs: 16
  n_steps: 8
  batch_size: 64
  n_epochs: 1
  keep: 1.0
  keep_by_lot: false
  learning_rate: 0.001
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
  size: 2
  every: 256
  share: 0.8
  agents:
  - runner
  - rival
  rivals:
  - rival
  - rival
  practice: 256
  whims: 1.5
evaluation:
  opponent: heuristic
  games: 10
