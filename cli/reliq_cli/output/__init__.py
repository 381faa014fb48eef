"""What reliq prints: data on stdout, and all else on stderr."""
