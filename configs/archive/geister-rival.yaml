# A rival for `geister-rivals`: a sparring agent that has learned where `geister-league` is weak.
#   fantomes train geister-rival --out runs/rival-7
#   fantomes train geister-rival --out runs/rival-8 --set init_from=runs/sparring-8 --set network.history=true
extends: geister-sparring
init_from: runs/sparring-7
opponent: runs/geister-league
total_steps: 1_500_000
checkpoint_every: 500_000
evaluation:
  opponent: runs/geister-league
  games: 500
