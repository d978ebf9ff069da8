"""One module per `cod` command, each with a `main` that returns the exit status."""
