# Ludicitude with hidden information. Made `pacman-fog` and `ghosts-fog`.
extends: ludicitude-pool
rules:
  view_radius: 2
  hidden_objectives: true
total_steps: 12_000_000
temperature: 0.3 # a player who is not seen gains by being hard to predict
