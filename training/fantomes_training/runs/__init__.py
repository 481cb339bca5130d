"""Training, resuming and exploiting; the run folder and its metrics."""
