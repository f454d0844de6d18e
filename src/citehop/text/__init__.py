"""What is true of any text: terms, sentences, markup, names and quantities."""
