# The fourth stage, after `geister-long` and six runs of `geister-sparring`. `geister-rivals` goes on from it.
# Self-play teaches only the learner's own habits; strangers teach it to play soundly against others.
game: geister
init_from: runs/geister-long
total_steps: 2_000_000
checkpoint_every: 1_000_000
temperature: 0.5
threads: 1
opponent: pool
pool:
  share: 0.75
  whims: 1.5
  agents:
    - runs/sparring-1
    - runs/sparring-2
    - runs/sparring-3
    - runs/sparring-4
    - runs/sparring-5
    - runs/sparring-6
    # The small agents rush their reds. Without opponents that also rush blues, it learns to let every runner pass.
    - runner
    - runner
    - bluffer
    - random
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
  ent_coef: 0.02
  final_ent_coef: 0.015
evaluation:
  games: 0
