"""Health checks, each with its remedy."""
