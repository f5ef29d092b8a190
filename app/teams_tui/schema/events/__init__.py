"""Everything that can happen in a session. Class and field names are the stored format."""
