"""The build, the update and the replay, as plain functions."""
