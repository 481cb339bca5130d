# The reserve of `adaptive:geister`. Made the checkpoint `geister-reserve`, with `--ranks 2`, and with
# stage 3 of a run of `geister` as `init_from` and as the rival. docs/checkpoints.md has the command.
# Its pool has no scripted player: a network that learns to exploit them is exploitable by an opponent that imitates one.
game: geister
init_from: geister
total_steps: 8_000_000
checkpoint_every: 4_000_000
temperature: 0.5
hunch: 0.5
threads: 1
draw_reward: -0.5
opponent: pool
pool:
  share: 1.0
  every: 1_000_000
  whims: 0.5
  rivals: [geister]
network:
  width: 320
  move_kinds: true
ppo:
  num_envs: 2048
  batch_size: 2048
  keep: 0.35
  keep_by_lot: true
  muon_learning_rate: 0.002
  learning_rate: 0.0002
  decay_share: 0.3
  gae_lambda: 0.75
  vf_coef: 7
  belief_coef: 0.2
  ent_coef: 0.03
  final_ent_coef: 0.03
  magnet_coef: 0.2
  magnet_memory: 10
evaluation:
  games: 0
stages: # each resets the rival to `geister`, so that it finds another exploit
  - seed: 0
  - seed: 1
  - seed: 2
  - seed: 3
