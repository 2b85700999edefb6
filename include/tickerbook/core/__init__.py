"""What every table shares: a run, its fetch and its landing, receipts, issues and health."""
