"""The default search: a generalised linear model of a few readable terms."""
