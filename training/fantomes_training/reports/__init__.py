"""Training reports: `runs` reads the metrics, `charts` lists the plots, `plots` draws them, `page` writes the files."""
