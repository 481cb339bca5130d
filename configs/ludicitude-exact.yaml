# Ludicitude trained against refutations, so that no opponent can force a mistake. Made `pacman` and `ghosts`.
extends: ludicitude-solver
network:
  width: 384
  clock: false # best play does not depend on the round
pool:
  agents: [heuristic]
stages:
  # PPO and the solver's loss give a good policy, whose games are short enough to search.
  - total_steps: 3_000_000
  # Small rollouts leave most of the time to the refutations.
  - total_steps: 1_200_000
    pool: {every: 100_000_000}
    ppo:
      num_envs: 512
      n_steps: 8
      batch_size: 512
      refutation_coef: 100
      learning_rate: 0.0005
      muon_learning_rate: 0.004
      decay_share: 1
      ent_coef: 0.01
      final_ent_coef: 0
