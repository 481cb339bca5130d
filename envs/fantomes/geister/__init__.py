"""Fantômes, also sold as Geister."""
