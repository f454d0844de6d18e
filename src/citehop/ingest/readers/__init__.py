"""From a file's bytes to documents. `formats` chooses the reader, and each is imported when it is first needed."""
