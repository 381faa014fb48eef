"""Running commands under a lease: shared by the worker and the verbs that run one."""
