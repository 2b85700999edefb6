"""Changing the past: importing an archive, an operator's rulings, and a new release's rules."""
