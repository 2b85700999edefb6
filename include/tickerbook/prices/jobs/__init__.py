"""The evening's closes, the charts, the dead, imports and replays, as plain functions."""
