format_version: 1
game: ludicitude
rules:
  on_illegal: forfeit
  board: pinwheel
  target: 2
  teleport: false
  capture: contact
  view_radius: null
  hidden_objectives: false
  max_rounds: 30
seed: 0
total_steps: 256
minutes: null
checkpoint_every: 128
keep_checkpoints: 1
opponent: self
role: null
draw_reward: 0.0
init_from: null
hunch: 0.0
temperature: 1.0
device: cpu
threads: 1
precision: fp32
network:
  width: 8
  blocks: 1
  memory: 0
  symmetry: true
  value_bound: 1.0
  history: true
  critic_sees_all: false
  move_kinds: false
  tactics: false
ppo:
  belief_coef: 0.1
  solver_coef: 0.0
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
  max_grad_norm: 1.0
pool:
  whims: 0.0
  styles: 0.0
  size: 8
  every: 2000000
  share: 0.5
  agents: []
  rivals: []
  practice: 0
evaluation:
  opponent: heuristic
  games: 4
stages:
- total_steps: 128
- opponent: pool
  pool.agents:
  - heuristic
  pool.every: 128
- total_steps: 128
  ppo.gamma: 0.9
