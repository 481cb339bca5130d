"""Files, spreadsheet cells and progress: how anything leaves the package."""
