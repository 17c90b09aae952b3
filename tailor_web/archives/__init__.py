"""A project as one file, which another installation can import whatever its database."""
