"""The panel: a row for each day and security, with only what was known at that day's close."""
