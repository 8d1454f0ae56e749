"""A fitted model as plain arrays, with its intervals and its domain."""
