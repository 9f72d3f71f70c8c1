"""The server's clock: its time zone, and how far it is from ours."""

import re
import time
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from powerdag_airflow.core.errors import BadInput
from powerdag_airflow.powerjob.client import Client

# PowerJob gives only Java's display name, in the server's language. Names that stand for zones with different rules
# are left out: "Greenwich Mean Time" is also London, and "Eastern Standard Time" is both New York and Panama.
_NAMES = {
    "Asia/Shanghai": ("China Standard Time", "中国标准时间"),
    "UTC": ("Coordinated Universal Time", "协调世界时"),
    "Asia/Hong_Kong": ("Hong Kong Standard Time", "香港标准时间"),
    "Asia/Taipei": ("Taipei Standard Time", "台北标准时间"),
    "Asia/Singapore": ("Singapore Standard Time", "新加坡标准时间"),
    "Asia/Tokyo": ("Japan Standard Time", "日本标准时间"),
    "Asia/Seoul": ("Korean Standard Time", "韩国标准时间"),
    "Asia/Kolkata": ("India Standard Time", "印度时间"),
    "Asia/Jakarta": ("Western Indonesia Time", "印度尼西亚西部时间"),
    "Asia/Bangkok": ("Indochina Time", "中南半岛时间"),
    "Europe/Moscow": ("Moscow Standard Time", "莫斯科标准时间"),
}


@dataclass(frozen=True)
class Clock:
    name: str
    offset: timedelta
    """From UTC, at this moment."""
    ahead: float
    """Seconds by which it is ahead of this machine's."""

    @classmethod
    def of(cls, client: Client) -> "Clock":
        hello = client.hello()
        seconds = hello["serverTimeTs"] / 1000
        reading = datetime.fromisoformat(hello["serverTime"]).replace(tzinfo=timezone.utc).timestamp()
        return cls(hello["serverTimeZone"], timedelta(minutes=round((reading - seconds) / 60)), seconds - time.time())

    def __str__(self) -> str:
        return f'"{self.name}" (now {timezone(self.offset)})'

    def zone(self) -> str | None:
        """Its IANA zone, where the name leaves no doubt."""
        found = next((zone for zone, names in _NAMES.items() if self.name in names), None)
        if fixed := re.fullmatch(r"GMT([+-](?:0\d|1[0-2])):00", self.name):
            found = f"Etc/GMT{-int(fixed[1]):+d}"  # These zones count westwards.
        return found if found and self.agrees_with(found) else None

    def agrees_with(self, zone: str) -> bool:
        try:
            return datetime.now(ZoneInfo(zone)).utcoffset() == self.offset
        except (KeyError, ValueError, OSError):
            raise BadInput(f'"{zone}" is not an IANA time zone, such as Asia/Shanghai') from None
