"""How clients reach daemons: frames, keys, the handshake and the placement of graphs."""
