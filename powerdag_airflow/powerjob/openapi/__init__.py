"""The part of the gateway that answers services which call `powerjob-client`."""

import argparse

from starlette.routing import BaseRoute


def add_options(parser: argparse.ArgumentParser) -> None:
    """Its options of `powerdag gateway`."""


def routes(args: argparse.Namespace, gateway_token: str) -> list[BaseRoute]:
    """Raises BadInput."""
    return []
