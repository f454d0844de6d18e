"""Search engines behind the Engine protocol."""
