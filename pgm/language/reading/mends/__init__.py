"""Say how to mend text that could not be read, in the text's own names and numbers."""
