"""A user's file of holdings or trades, resolved row by row."""
