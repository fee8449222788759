"""The address rule, as a pure function. Nothing here opens a socket."""

from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosmith_plugins.toolkits.addresses import may_connect

NOT_PUBLIC = [
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
    *("192.0.0.0/24", "192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/4", "240.0.0.0/4"),
    *("168.63.129.16/32", "::/96", "64:ff9b:1::/48", "2001::/32", "2001:db8::/32"),
    *("fc00::/7", "fe80::/10", "fec0::/10", "ff00::/8"),
]


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700::1111", "::ffff:8.8.8.8"])
def test_a_public_address_is_allowed(address):
    assert may_connect(address)


@pytest.mark.parametrize("address", ["0.0.0.0", "255.255.255.255", "::", "::1", "fe80::1%eth0"])
def test_a_special_address_is_refused(address):
    assert not may_connect(address)


@pytest.mark.parametrize("network", NOT_PUBLIC)
@given(data=st.data())
def test_a_network_that_is_not_public_is_refused_until_it_is_allowed(network, data):
    address = str(data.draw(st.ip_addresses(network=network)))
    assert not may_connect(address)
    assert not may_connect(address, ["203.0.113.0/24"])
    assert may_connect(address, [network])


@given(st.ip_addresses(v=4))
def test_an_ipv4_address_is_judged_the_same_when_it_is_written_as_ipv6(address):
    six_to_four = IPv6Address(b"\x20\x02" + address.packed + bytes(10))
    for written in (f"::ffff:{address}", f"64:ff9b::{address}", str(six_to_four)):
        assert may_connect(written) == may_connect(str(address))
