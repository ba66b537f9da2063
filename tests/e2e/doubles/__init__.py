"""Loopback stand-ins for hosted services. Each enforces the rules that its service documents."""

from .chats import DingTalk, Discord, Feishu, Ntfy, Slack
from .network import Authority, Proxy
from .server import Answer, Double, toml_section
from .telegram import Telegram
from .trackers import Alertmanager, PagerDuty
from .webhook import Webhook

__all__ = ["Alertmanager", "Answer", "Authority", "DingTalk", "Discord", "Double", "Feishu", "Ntfy",
           "PagerDuty", "Proxy", "Slack", "Telegram", "Webhook", "toml_section"]
