"""Securities that left the exchanges before the first directory that we hold."""
