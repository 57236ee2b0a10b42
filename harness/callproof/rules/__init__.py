"""Built-in checks that need no expectation file."""

FAMILIES = ("events", "waits", "command-lists", "capture", "lifetimes", "memory", "results")
