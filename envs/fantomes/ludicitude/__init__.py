"""Ludicitude: Pacman against two ghosts on three tracks of cards."""
