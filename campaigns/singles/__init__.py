"""What a single mail says: built from parts, from a stored template, or taken as it comes."""
