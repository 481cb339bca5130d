"""From a spec to an agent: checkpoints, SB3 models, scripted players and users' own."""
