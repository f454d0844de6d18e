"""Rules about text: terms, sentences, markup, names, quantities and questions. No models, no I/O."""
