"""Index membership, from FMP or from a user's files."""
