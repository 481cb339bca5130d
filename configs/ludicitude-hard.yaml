# Ludicitude, the hard game: Pacman must place 3 dice. Made `pacman-hard` and `ghosts-hard`.
extends: ludicitude-pool
rules:
  target: 3
total_steps: 8_000_000
threads: 1
