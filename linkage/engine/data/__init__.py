"""The types that the stages exchange. A record is one index into the concatenated sources."""
