# Self-play on the small Geister endgame, with exact exploitability at each evaluation.
game: geister
rules: {endgame: small}
total_steps: 3_000_000
checkpoint_every: 250_000
threads: 1
network: {width: 64, blocks: 1}
ppo:
  num_envs: 512
  n_steps: 8
  batch_size: 1024
  gae_lambda: 1 # Monte Carlo returns, since games are short and stale values make self-play cycle
  belief_coef: 0
  ent_coef: 0.25 # high, to explore the information sets that only a best response would lead to
  final_ent_coef: 0.03
  magnet_coef: 2
