"""Prices for Python and the command line, and the area's health."""
