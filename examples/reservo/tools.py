"""Reservo's live side: the rooms, their prices, and bookings, which last as long as the process."""

from typing import Literal

from citehop import ToolError

Room = Literal["Focus", "Studio", "Lounge"]
Tier = Literal["basic", "pro"]

ROOMS = {"Focus": (4, 2500), "Studio": (12, 4000), "Lounge": (30, 6000)}
"""How many people each holds, and its price in cents an hour."""
PERCENT_OFF = {"basic": 0, "pro": 20}
BOOKINGS: dict[str, str] = {}
"""The status of each, by id."""


def list_rooms() -> list[dict[str, str | int]]:
    """List the rooms, with the capacity and hourly rate of each."""
    return [{"name": name, "capacity": seats, "hourly_rate_cents": rate} for name, (seats, rate) in ROOMS.items()]


def get_quote(room: Room, tier: Tier, hours: int) -> dict[str, str | int]:
    """Quote the price of a room for a number of hours on a membership tier."""
    if not 1 <= hours <= 8:
        raise ToolError("a booking lasts from one to eight hours")
    price = ROOMS[room][1] * hours * (100 - PERCENT_OFF[tier]) // 100
    return {"room": room, "tier": tier, "hours": hours, "price_cents": price, "currency": "USD"}


def book_room(room: Room, tier: Tier, hours: int, member: str) -> dict[str, str | int]:
    """Book a room for a member."""
    quote, booking_id = get_quote(room, tier, hours), f"B-{len(BOOKINGS) + 1}"
    BOOKINGS[booking_id] = "booked"
    return {"booking_id": booking_id, "member": member, **quote}


def cancel_booking(booking_id: str) -> dict[str, str]:
    """Cancel a booking."""
    if booking_id not in BOOKINGS:
        raise ToolError(f"there is no booking {booking_id}")
    BOOKINGS[booking_id] = "cancelled"
    return {"booking_id": booking_id, "status": "cancelled"}
