"""Statements by company and day, and the area's health."""
