# Geister by self-play in two minutes.
game: geister
minutes: 2
checkpoint_every: 1_000_000
temperature: 0.5 # sample a little more greedily than in training
ppo:
  n_steps: 64
  keep: 0.25 # learn from the quarter of the decisions with the largest absolute advantage
  vf_coef: 4
