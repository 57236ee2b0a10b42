"""What can be told about a pattern without a trace: whether any call could match it."""
