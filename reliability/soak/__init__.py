"""A long mixed load, under which memory, disk and descriptors must stay flat."""
