# A rival for `geister-rivals`: a sparring agent that has learned where `geister-league` is weak.
game: geister
init_from: runs/sparring-7
opponent: runs/geister-league
total_steps: 1_500_000
checkpoint_every: 500_000
temperature: 0.5
threads: 1
network:
  width: 96
  blocks: 1
  history: false
  move_kinds: true
ppo:
  keep: 0.25
  learning_rate: 0.002
  muon_learning_rate: 0.02
  vf_coef: 4
evaluation:
  opponent: runs/geister-league
  games: 500
