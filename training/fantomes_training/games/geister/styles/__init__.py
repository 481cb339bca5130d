"""Scripted styles of play, the search for those that beat an agent, and a league of them to train against."""
