"""Sweeps: a `plan` has runs, a `grid` or a `search` hands them out, `jobs` train them, and `ranking` sums them up."""
