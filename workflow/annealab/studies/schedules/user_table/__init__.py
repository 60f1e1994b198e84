"""Read a user's table of labelled samples, as people save it."""
