"""Reports: `runs` reads the metrics, `table` sums them up, `plots` draws the `charts`, and `page` writes the files."""
