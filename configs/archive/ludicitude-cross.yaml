# Ludicitude on the `cross` board, briefly.
extends: ludicitude-pool
rules:
  board: cross
