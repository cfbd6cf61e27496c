"""The fast path: measure each distinct piece of text once, and add up the cached counters."""
