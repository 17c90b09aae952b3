"""Hard rules in a project: previewing and saving them, and listing their conflicts."""
