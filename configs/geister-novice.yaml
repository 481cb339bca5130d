# A small, quick best response to `geister-rivals`. The rivals of `geister-practice` take its shape and settings.
# fantomes train geister-novice --out runs/novice
game: geister
opponent: runs/geister-rivals
total_steps: 1_500_000
checkpoint_every: 250_000
temperature: 0.5
threads: 1
network:
  width: 96
  blocks: 1
  move_kinds: true
ppo:
  num_envs: 512
  batch_size: 1024
  keep: 0.25
  learning_rate: 0.002
  muon_learning_rate: 0.02
  decay_share: 0
  vf_coef: 4
  set_up_ent_coef: 0.1
evaluation:
  opponent: runs/geister-rivals
  games: 300
