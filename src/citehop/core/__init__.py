"""Records, events, limits, errors and protocols. No I/O."""
