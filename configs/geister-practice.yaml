# The sixth stage, after `geister-rivals` and `geister-novice`. Run it on two ranks. It made the checkpoint `geister-wary`.
# Each fresh rival finds another weakness, and stays in the pool until its next turn.
game: geister
init_from: runs/geister-rivals
total_steps: 13_000_000
checkpoint_every: 1_300_000
keep_checkpoints: 15
temperature: 0.5
hunch: 1.4
threads: 1
opponent: pool
pool:
  share: 0.8
  every: 1_300_000
  practice: 1_300_000
  whims: 1.5
  rivals: [runs/novice, runs/novice, runs/novice, runs/novice, runs/novice]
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
    - runs/exploit
    - runs/exploit-2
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
  final_ent_coef: 0.02
evaluation:
  games: 0
