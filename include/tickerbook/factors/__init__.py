"""Ken French's factors, worked out on the panel and compared with his own."""
