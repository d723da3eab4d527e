"""Generated and mutated inputs for both wire protocols, and for each parser."""
