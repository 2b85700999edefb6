"""The stored series, and the evidence that they are worked out from."""
