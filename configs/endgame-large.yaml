# Self-play on the large Geister endgame.
extends: endgame-medium
rules: {endgame: large}
total_steps: 4_000_000
checkpoint_every: 1_000_000
ppo: {ent_coef: 0.2, final_ent_coef: 0.04, magnet_coef: 2, magnet_memory: 5}
