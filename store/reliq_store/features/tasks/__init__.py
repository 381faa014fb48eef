"""One-time tasks: a versioned command that runs once, however many callers race."""
