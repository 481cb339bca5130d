# Ludicitude on the `cross` board. Made `pacman-cross` and `ghosts-cross`.
extends: ludicitude
rules:
  board: cross
total_steps: 56_000_000
threads: 1
