"""Who is at this machine. Apart from the callers, so that a command's options can have it without loading pydantic."""

import getpass


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "local"
