"""Changing the past: importing an archive, and an operator's rulings."""
