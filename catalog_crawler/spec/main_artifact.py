"""Apart from the other names, so that a command's options can have it without loading pydantic."""

# The artifact that an entry's own container, fields and contract make.
MAIN = "main"
