"""Several machines: a hub, nodes that run its cameras, and the Nomad job that places them."""
