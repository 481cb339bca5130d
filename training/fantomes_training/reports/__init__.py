"""Reports.

`runs` reads each run, and `groups` joins the seeds of an experiment. `table` compares the groups, `charts` lists the
plots, `plots` draws them, and `page` writes the files.
"""
