"""How far a result can be trusted: its metrics, its rivals, and searches on resamples."""
