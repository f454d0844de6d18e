"""An answer's Markdown, made safe for each client that draws it."""
