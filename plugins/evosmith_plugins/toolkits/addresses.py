"""Which addresses an agent may fetch from."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# `is_global` lets these through: protocol assignments, in older Pythons, and Azure's service for its own guests.
_LOCAL = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


def may_connect(address: str, allow: Sequence[str] = ()) -> bool:
    """Whether an IP address is on the public internet, or in one of the networks in `allow`."""
    target = _destination(ip_address(address))
    if any(target in ip_network(network) for network in allow):
        return True
    if target.version == 6:
        return target.is_global and target in _UNICAST
    return target.is_global and not target.is_multicast and not any(target in network for network in _LOCAL)


def _destination(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Some IPv6 addresses are only a way to reach an IPv4 one."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
