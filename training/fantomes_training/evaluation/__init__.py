"""Matches, scores and ratings."""
