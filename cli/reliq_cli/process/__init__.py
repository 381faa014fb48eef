"""Running commands under a lease: shared by the worker, run, once and atomic."""
