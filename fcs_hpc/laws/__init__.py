"""The search for one equation, for a table that follows an exact law plus noise."""
