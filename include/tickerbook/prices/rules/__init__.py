"""Undoing adjustments, checking answers and working out returns, without HTTP, SQL or a clock."""
