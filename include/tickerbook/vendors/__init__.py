"""How to talk to each vendor: its address, key, pace, headers and ways of refusing. No rows are parsed here."""
