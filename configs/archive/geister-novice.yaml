# A small, quick best response to `geister-rivals`. The rivals of `geister-practice` take its shape and settings.
#   fantomes train geister-novice --out runs/novice
extends: geister-sparring
opponent: runs/geister-rivals
total_steps: 1_500_000
checkpoint_every: 250_000
network:
  history: true
ppo:
  num_envs: 512
  batch_size: 1024
  decay_share: 0
  set_up_ent_coef: 0.1
evaluation:
  opponent: runs/geister-rivals
  games: 300
