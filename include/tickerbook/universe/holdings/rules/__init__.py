"""Whether a row of a holdings or trades file is a US listing, judged by all that the row says."""
