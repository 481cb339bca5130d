# The fifth stage, after `geister-league`. It made the checkpoint `geister`. Its card lists the rivals.
# They teach it not to fall for a rush of four reds. The earlier stages keep it from forgetting strong play.
game: geister
init_from: runs/geister-league
total_steps: 20_000_000
checkpoint_every: 2_000_000
keep_checkpoints: 15
temperature: 0.5
threads: 1
opponent: pool
pool:
  share: 0.8
  every: 4_000_000
  whims: 1.5
  rivals: [runs/rival-7, runs/rival-8, runs/exploit]
  agents:
    - runs/sparring-1
    - runs/sparring-2
    - runs/sparring-3
    - runs/sparring-4
    - runs/sparring-5
    - runs/sparring-6
    - runs/geister
    - runs/geister-runner
    - runs/geister-long
    - runner
    - heuristic
    - random
network:
  width: 320
  move_kinds: true
ppo:
  num_envs: 2048
  batch_size: 4096
  keep: 0.25
  keep_by_lot: true
  muon_learning_rate: 0.003
  learning_rate: 0.0003
  gae_lambda: 0.75
  vf_coef: 7
  belief_coef: 0.2
  ent_coef: 0.03
  final_ent_coef: 0.015
evaluation:
  games: 0
