"""What the user knows of the answer: units, directions, needed columns and operators."""
