# A small opponent for `geister-league`. Each seed finds a style of its own. For N from 1 to 8:
#   fantomes train geister-sparring --set seed=N --out runs/sparring-N
game: geister
total_steps: 5_000_000
checkpoint_every: 1_000_000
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
  games: 0
