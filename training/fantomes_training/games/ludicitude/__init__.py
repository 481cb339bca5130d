"""What training and evaluation know of Ludicitude in particular."""
