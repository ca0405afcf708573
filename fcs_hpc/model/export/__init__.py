"""The whole model in other languages, with every digit of its numbers."""
