"""Reservo's live side: the rooms, and what a booking would cost."""

from typing import Literal

Room = Literal["Focus", "Studio", "Lounge"]
Tier = Literal["basic", "pro"]

ROOMS = {"Focus": (4, 2500), "Studio": (12, 4000), "Lounge": (30, 6000)}
"""How many people each holds, and its price in cents an hour."""
PERCENT_OFF = {"basic": 0, "pro": 20}


def list_rooms() -> list[dict[str, str | int]]:
    """List the rooms, with the capacity and hourly rate of each."""
    return [{"name": name, "capacity": seats, "hourly_rate_cents": rate} for name, (seats, rate) in ROOMS.items()]


def get_quote(room: Room, tier: Tier, hours: int) -> dict[str, str | int]:
    """Quote the price of a room for a number of hours on a membership tier."""
    if not 1 <= hours <= 8:
        raise ValueError("a booking lasts from one to eight hours")
    price = ROOMS[room][1] * hours * (100 - PERCENT_OFF[tier]) // 100
    return {"room": room, "tier": tier, "hours": hours, "price_cents": price, "currency": "USD"}
