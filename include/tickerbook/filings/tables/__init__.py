"""The stored figures, filers and waiting filings."""
