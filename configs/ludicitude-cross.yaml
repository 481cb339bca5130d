# Ludicitude on the `cross` board. Made `pacman-cross` and `ghosts-cross`.
extends: ludicitude-solver
rules:
  board: cross
total_steps: 10_000_000
