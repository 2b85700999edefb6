"""A user's file of holdings or trades: its sections, what each row says, and which day each is of."""
