"""Entity snapshots, merged records and look-up."""
