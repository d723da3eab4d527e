"""The release and the formats that it speaks."""

VERSION = "0.2.0"
PROTOCOL_VERSION = 1
