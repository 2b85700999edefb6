"""The SEC's company facts, their zip, and the index of who has filed."""
