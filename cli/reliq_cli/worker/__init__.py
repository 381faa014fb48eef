"""Working messages: the loop, and the handlers that it runs."""
