"""Networks and their training: the only code that imports torch."""
