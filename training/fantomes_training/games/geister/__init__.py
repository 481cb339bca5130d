"""What training and evaluation know of Geister in particular."""
