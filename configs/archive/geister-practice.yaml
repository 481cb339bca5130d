# A stage after `geister-rivals`, on two ranks, which made `geister-wary`. It needs `geister-novice`, and
#   fantomes exploit runs/geister-rivals/checkpoints/step-000008060928 --out runs/exploit-2 --set total_steps=2500000
# Each fresh rival finds another weakness, and stays in the pool until its next turn.
extends: geister-rivals
init_from: runs/geister-rivals
total_steps: 13_000_000
checkpoint_every: 1_300_000
hunch: 1.4
pool:
  every: 1_300_000
  practice: 1_300_000
  rivals: [runs/novice, runs/novice, runs/novice, runs/novice, runs/novice]
  agents: [runs/sparring-1, runs/sparring-2, runs/sparring-3, runs/sparring-4, runs/sparring-5, runs/sparring-6,
           runs/geister, runs/geister-runner, runs/geister-long, runs/exploit, runs/exploit-2, runner, heuristic, random]
ppo:
  final_ent_coef: 0.02
