"""Training reports: `runs` reads the metrics, `plots` draws them, and `page` writes the files."""
