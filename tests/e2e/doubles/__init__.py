"""Loopback stand-ins for hosted services. Each enforces the rules that its service documents."""

from .server import Answer, Double, toml_section
from .telegram import Telegram
from .webhook import Webhook

__all__ = ["Answer", "Double", "Telegram", "Webhook", "toml_section"]
