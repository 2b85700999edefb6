"""What the universe becomes without an answer that an operator has retracted, or with one that is restored."""
