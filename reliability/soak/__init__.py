"""A long mixed load, under which memory and descriptors must stay flat."""
