"""Where jobs are done, and how finished ones are recognised. No result depends on it."""
