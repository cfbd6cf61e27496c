"""Whether tokens follow a text's own units: morphemes, syntax and place value."""
