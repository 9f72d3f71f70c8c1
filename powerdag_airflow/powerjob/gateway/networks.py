"""Which addresses may act as workers. Workers carry no credential, so their address is the only check."""

import asyncio
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import psutil

from powerdag_airflow.core.errors import BadInput

Address = IPv4Address | IPv6Address

# Workers split an address at its colons, so they cannot use IPv6 ones.
_HOST_AND_PORT = re.compile(r"([A-Za-z0-9._-]{1,253}):([0-9]{1,5})")


class Refused(Exception):
    """The gateway will not connect to this address."""


@dataclass(frozen=True)
class Networks:
    allowed: tuple[IPv4Network | IPv6Network, ...]

    def __contains__(self, host: str) -> bool:
        try:
            address = as_address(host)
        except ValueError:
            return False
        # Connecting to 0.0.0.0 would reach this machine.
        return not address.is_unspecified and any(address in network for network in self.allowed)

    async def endpoint(self, address: str) -> tuple[str, int]:
        """The IP address and port to connect to for a worker's "host:port". Raises Refused.

        Callers connect to this answer and not to the name, which might resolve differently a second time.
        """
        match = _HOST_AND_PORT.fullmatch(address)
        if not match or not 0 < int(match[2]) < 65536:
            raise Refused("its address is not a host and a port")
        try:
            hosts = [str(IPv4Address(match[1]))]
        except ValueError:
            hosts = await _resolve(match[1])
        for host in hosts:
            if host in self:
                return host, int(match[2])
        raise Refused("its address is outside the allowed worker networks (--allow)")


def as_address(host: str) -> Address:
    address = ip_address(host)
    return getattr(address, "ipv4_mapped", None) or address


def for_listener(host: str, allow: Iterable[str]) -> Networks:
    """The networks of a gateway that listens on `host` and was given these --allow values. Raises BadInput."""
    texts = [text for value in allow for text in value.replace(",", " ").split()]
    if texts:
        return Networks(tuple(map(_network, texts)))
    if not _is_loopback(host):
        raise BadInput(
            f'--host "{host}" is not a loopback address. Workers carry no credential, so name the networks '
            "that they are in, such as --allow 10.20.0.0/16"
        )
    # A worker on this machine listens on its network card's address, unless it is told otherwise.
    cards = psutil.net_if_addrs().values()
    own = [entry.address for card in cards for entry in card if entry.family == socket.AF_INET]
    return Networks(tuple(map(ip_network, ["127.0.0.0/8", "::1", *own])))


async def _resolve(name: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, None, family=socket.AF_INET)
    except (OSError, UnicodeError):
        raise Refused("its host name does not resolve") from None
    return [str(entry[4][0]) for entry in found]


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or as_address(host).is_loopback
    except ValueError:
        return False


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        network = ip_network(text)
    except ValueError as error:
        raise BadInput(f"--allow takes networks such as 10.20.0.0/16, or single addresses: {error}") from None
    if network.prefixlen == 0:
        raise BadInput(f"--allow {text} would let anyone act as a worker; name the networks that yours are in")
    return network
