"""Jobs that outlast a request, and the child processes that run them."""
