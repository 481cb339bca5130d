# Stage 5 of 5, which made `geister-classic`. Its rivals are two runs of `geister-rival`, and
#   fantomes exploit runs/geister-league --minutes 20 --out runs/exploit
extends: geister-league
init_from: runs/geister-league
total_steps: 20_000_000
checkpoint_every: 2_000_000
keep_checkpoints: 15
pool:
  share: 0.8
  every: 4_000_000
  rivals: [runs/rival-7, runs/rival-8, runs/exploit]
  # The earlier stages keep it from forgetting strong play.
  agents: [runs/sparring-1, runs/sparring-2, runs/sparring-3, runs/sparring-4, runs/sparring-5, runs/sparring-6,
           runs/geister, runs/geister-runner, runs/geister-long, runner, heuristic, random]
ppo:
  ent_coef: 0.03
