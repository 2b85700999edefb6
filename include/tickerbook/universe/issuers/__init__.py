"""The SEC's filers: their names, former names and sectors."""
