"""Finding this machine's address on its Tailscale network.

The address's range proves nothing: carriers, clouds and other VPNs use 100.64.0.0/10 too. So the
interface must be Tailscale's, either by its name or, where the system numbers its tunnels as macOS
does, by also having an address in the IPv6 range that is Tailscale's alone.
"""

from ipaddress import ip_address, ip_network

import ifaddr

_IPV4 = ip_network("100.64.0.0/10")
_IPV6 = ip_network("fd7a:115c:a1e0::/48")


def tailnet_address() -> str | None:
    for interface in ifaddr.get_adapters():
        addresses = [
            ip_address(ip.ip if isinstance(ip.ip, str) else ip.ip[0]) for ip in interface.ips
        ]
        if interface.nice_name.startswith("tailscale") or any(ip in _IPV6 for ip in addresses):
            for address in addresses:
                if address in _IPV4:
                    return str(address)
    return None
