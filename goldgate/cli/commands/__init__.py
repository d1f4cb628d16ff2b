"""One module a command. Each exposes `command` and imports the library only when it runs."""
