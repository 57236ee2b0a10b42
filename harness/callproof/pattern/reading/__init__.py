"""From YAML text to patterns, with a diagnostic for each mistake."""
