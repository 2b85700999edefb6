"""The stored evidence, securities, eras and events, which every feature above writes to."""
