"""The subjects and wordings from which sheets.py generates its sheets and questions. All are model-written."""

from dataclasses import dataclass


@dataclass
class Category:
    name: str
    listed: str
    forms: str = "{}"
    """How a value limits the noun. "{}" alone is an adjective."""

    @property
    def values(self) -> list[str]:
        return self.listed.split(", ")


@dataclass
class Amount:
    name: str
    low: int
    high: int
    forms: str
    also: str
    """Other words for it."""
    most: str = ""
    least: str = ""
    money: bool = False

    def __post_init__(self) -> None:
        self.most, self.least = self.most or f"highest {self.name.lower()}", self.least or f"lowest {self.name.lower()}"


@dataclass
class Kind:
    named: str
    one: str
    key: str
    prefix: str | None
    """Of its ids. With None, rows have names."""
    day: str
    verb: str
    action: str
    flag: str
    categories: list[Category]
    amounts: list[Amount]

    @property
    def nouns(self) -> list[str]:
        return self.named.split(", ")


_GIVEN = "Ada Bruno Carla Dev Elif Femi Greta Hugo Ines Jonas Kiri Lena Mateo Noor Omar Priya Quinn Rosa Sven Tomas"
_FAMILY = "Abara Berg Costa Dietz Eze Fujita Garza Holm Ivanov Joshi Kaya Lund Moreau Novak"
NAMES = [f"{given} {family}" for given in _GIVEN.split() for family in _FAMILY.split()]
_PEOPLE = "Anna Weiss, Anna Park, Ben Okafor, Chloe Park, David Stone, Eva Marsh, Farid Aziz"
_CITIES = "Oslo, New York, York, Lisbon, San Diego, Leeds, Porto, Cape Town"
_COUNTRIES = "Germany, France, Spain, United Kingdom, United States, Japan, Brazil"
_FIRMS = "Acme Corp, Globex, Initech Ltd, Blue Harbor, Harbor Foods, Vertex Labs, Nimbus"
DOERS = (_PEOPLE, _FIRMS)
_DEAR = {"most": "most expensive", "least": "cheapest", "money": True}
_LARGE = {"most": "largest", "least": "smallest", "money": True}


def _kind(words: str, *columns: Category | Amount) -> Kind:
    named, one, key, prefix, day, verb, action, flag = words.split("|")
    categories, amounts = ([own for own in columns if isinstance(own, kind)] for kind in (Category, Amount))
    return Kind(named, one, key, None if prefix == "-" else prefix, day, verb, action, flag, categories, amounts)


KINDS = [
    _kind(
        "orders, sales, purchases|order|Order ID|ORD-|Order Date|placed|did we get|",
        Category("Region", "North, South, East, West, North East, Central", "in {}|from the {} region|in the {}"),
        Category("Status", "Shipped, Cancelled, Pending, Returned, Delivered"),
        Category("Product", "Laptop, Desk, Desk Lamp, Monitor, Chair, Keyboard", "for {}|of {}|for the {}"),
        Category("Customer", _FIRMS, "from {}|by {}|placed by {}|for customer {}"),
        Amount("Amount", 5, 4000, "{}|worth {}", "order value|revenue|value|order amount", **_LARGE),
        Amount("Quantity", 1, 40, "with {} units|of {} items", "number of units|units"),
    ),
    _kind(
        "employees, people, staff|employee|Name|-|Hire Date|hired|work|Remote",
        Category("Department", "Sales, Finance, Engineering, Human Resources, Legal", "in {}|in the {} department"),
        Category("Office", _CITIES, "in {}|based in {}|at the {} office|located in {}"),
        Category("Level", "Junior, Senior, Principal"),
        Amount(
            "Salary", 30000, 150000, "earning {}|who earn {}|paid {}", "pay|wage", "highest paid", "lowest paid", True
        ),
        Amount("Age", 20, 65, "aged {}", "age", "oldest", "youngest"),
    ),
    _kind(
        "products, items|product|SKU|P|Added|added|do we sell|Discontinued",
        Category("Category", "Tents, Stoves, Sleeping Bags, Bags, Boots", "in {}|in the {} category"),
        Category("Supplier", _FIRMS, "from {}|supplied by {}|made by {}"),
        Category("Colour", "Red, Green, Black, Dark Green, Blue"),
        Amount("Price", 4, 900, "{}|costing {}|that cost {}|priced {}", "cost|price", **_DEAR),
        Amount("Stock", 0, 300, "with {} in stock", "stock level|inventory"),
        Amount("Weight", 1, 30, "weighing {}|that weigh {}", "weight", "heaviest", "lightest"),
    ),
    _kind(
        "tickets, cases, issues|ticket|Ticket|T-|Created|created|came in|Escalated",
        Category("Priority", "Low, Medium, High, Critical", "with {} priority|of {} priority|{}"),
        Category("State", "Open, Closed, On Hold, Resolved"),
        Category("Agent", _PEOPLE, "assigned to {}|handled by {}|for {}"),
        Category("Channel", "Email, Phone, Chat, Web", "by {}|via {}|from {}|received through {}"),
        Amount("Hours", 1, 90, "that took {} hours|with {} hours", "number of hours|time", "longest", "shortest"),
        Amount("Rating", 1, 10, "rated {}", "score|rating", "highest rated", "lowest rated"),
    ),
    _kind(
        "parcels, shipments, packages|parcel|Tracking No|ZX|Ship Date|shipped|went out|Insured",
        Category("Carrier", "DHL, UPS, Royal Mail, FedEx", "with {}|sent by {}|carried by {}|via {}"),
        Category("Destination", _COUNTRIES, "to {}|sent to {}|going to {}"),
        Category("Status", "Lost, Delivered, In Transit, Delayed"),
        Amount("Weight kg", 1, 60, "weighing {} kg|{} kg", "weight", "heaviest", "lightest"),
        Amount("Shipping Cost", 3, 200, "costing {}|that cost {}", "cost|postage", **_DEAR),
    ),
    _kind(
        "expenses, claims, payments|expense|Ref|EX|Date|submitted|were filed|Approved",
        Category("Type", "Travel, Meals, Software, Office Supplies, Training", "for {}|on {}|{}"),
        Category("Employee", _PEOPLE, "by {}|from {}|claimed by {}|submitted by {}"),
        Category("Payment Method", "Card, Cash, Bank Transfer", "paid by {}|paid with {}"),
        Amount("Cost", 5, 2500, "{}|costing {}", "spend|spending|amount spent|amount", **_LARGE),
    ),
    _kind(
        "invoices, bills|invoice|Invoice Number|INV-|Issued|issued|did we send|Paid",
        Category("Client", _FIRMS, "for {}|to {}|sent to {}|billed to {}"),
        Category("Country", _COUNTRIES, "in {}|from {}|for {}"),
        Category("Currency", "EUR, USD, GBP", "in {}|{}"),
        Amount("Total", 100, 20000, "{}|worth {}", "amount|invoice total|value", **_LARGE),
        Amount("Tax", 5, 900, "with {} in tax", "tax|tax amount", money=True),
    ),
    _kind(
        "listings, properties, homes|listing|Listing ID|L|Listed On|listed|are on offer|Furnished",
        Category("City", _CITIES, "in {}|located in {}"),
        Category("Kind", "Detached, Terraced, Studio, Loft"),
        Category("Broker", _PEOPLE, "listed by {}|with {}|managed by {}"),
        Amount("Rent", 400, 5000, "renting for {}|{}", "rent|monthly rent|price", **_DEAR),
        Amount("Bedrooms", 1, 7, "with {} bedrooms", "number of bedrooms"),
        Amount("Area", 20, 260, "of {} area", "size|floor area", "largest", "smallest"),
    ),
    _kind(
        "trips, rides, journeys|trip|Trip|R|Day|made|took place|",
        Category("Origin", _CITIES, "from origin {}|with origin {}|from {}"),
        Category("Driver", _PEOPLE, "by {}|driven by {}"),
        Category("Vehicle", "Van, Truck, Bike, Car", "by {}|{}|using a {}"),
        Amount("Distance km", 2, 700, "of {} km|{} km", "distance|mileage", "longest", "shortest"),
        Amount("Fare", 5, 600, "costing {}", "fare|price", **_DEAR),
        Amount("Passengers", 1, 9, "with {} passengers|carrying {} passengers", "number of passengers"),
    ),
    _kind(
        "students, pupils, learners|student|Student|-|Enrolled|enrolled|do we teach|Graduated",
        Category("Course", "Biology, History, Art History, Physics, Law", "in {}|studying {}|taking {}"),
        Category("Campus", _CITIES, "at {}|in {}|on the {} campus"),
        Category("Grade", "A, B, C, D", "with grade {}|in grade {}"),
        Amount("Score", 20, 100, "scoring {}|who scored {}", "mark|score", "best scoring", "worst scoring"),
        Amount("Credits", 5, 180, "with {} credits", "number of credits"),
    ),
    _kind(
        "transactions, sales|transaction|Txn|TX|Date|made|were recorded|Refunded",
        Category("Store", _CITIES, "in {}|at the {} store|at {}"),
        Category("Item", "Coffee, Iced Coffee, Tea, Bagel, Juice", "of {}|for {}|{}"),
        Category("Sales Rep", _PEOPLE, "by {}|made by {}|sold by {}|for {}"),
        Amount("Revenue", 3, 900, "{}|bringing in {}", "sales|income|turnover", **_LARGE),
        Amount("Units", 1, 60, "with {} units|of {} units", "units|number of units sold"),
        Amount("Unit Price", 1, 30, "priced {}", "price|price per unit", **_DEAR),
    ),
    _kind(
        "subscribers, customers, accounts|customer|Customer|-|Signup Date|signed up|joined|Active",
        Category("Plan", "Free, Basic, Pro, Pro Plus, Enterprise", "on {}|on the {} plan|{}"),
        Category("Country", _COUNTRIES, "in {}|from {}|living in {}"),
        Category("Source", "Referral, Search, Newsletter, Partner", "from {}|acquired through {}"),
        Amount("Monthly Fee", 5, 500, "paying {}|who pay {}", "fee", "highest paying", "lowest paying", True),
        Amount("Seats", 1, 200, "with {} seats", "number of seats"),
    ),
]

FILLERS = "are there|are there|do we have|are listed|are in the sheet|are in the table|are there in total|exist|"
STRANGE_QUALITIES = [
    *("urgent", "fraudulent", "damaged", "overdue", "international", "late", "fragile", "organic", "verified"),
    *("duplicate", "wholesale", "seasonal", "disputed", "archived", "female", "married", "waterproof", "profitable"),
    *("rejected", "expired", "audited", "discounted", "online", "domestic", "temporary", "premium", "faulty", "new"),
    *("recurring", "flagged", "unhappy", "imported", "stolen", "confidential", "vegan", "electric", "retired", "big"),
    *("broken", "blocked", "reopened", "unsold", "stale", "risky", "valid", "invalid", "manual", "automatic", "rural"),
    *("foreign", "local", "private", "public", "secret", "spare", "used", "refurbished", "defective", "inactive"),
    *(
        "suspended",
        "postponed",
        "declined",
        "failed",
        "successful",
        "complete",
        "unfinished",
        "bulk",
        "express",
        "gift",
    ),
    *("promoted", "fired", "sick", "male", "disabled", "certified", "licensed", "taxable", "exempt", "prepaid", "wet"),
    *("frozen", "toxic", "rare", "popular", "missing", "duplicated", "corporate", "retail", "seasoned", "VIP"),
]
STRANGE_THINGS = [
    *("tablet", "complaint", "meeting", "printer", "prize", "sofa", "door", "engine", "apple", "visitor", "holiday"),
    *("error", "window", "banana", "camera", "lawsuit", "warehouse", "cable", "recipe", "dog", "award", "server"),
    *("jacket", "accident", "button", "floor", "guitar", "password", "sandwich", "tyre", "umbrella", "vote", "wheel"),
]
STRANGE_PHRASES = [
    *("with a coupon", "with a warranty", "from repeat buyers", "on weekends", "at night", "with complaints"),
    *("last month", "this year", "last week", "yesterday", "in the past 30 days", "during the holidays", "in summer"),
    *("with a discount over 10", "with a margin above 20%", "without a signature", "that need review", "in Atlantis"),
    *("for children", "from Narnia", "by Zelda Quist", "with free parking", "that mention mould", "under contract"),
    *("that failed inspection", "near the coast", "in Asia", "with missing data", "on Mondays", "for charity"),
    *("that arrived late", "that got a bonus", "from the website", "in the warehouse", "by women", "with errors"),
    *("from Canada", "in Texas", "in Berlin", "to Mexico", "by Martha", "for Samsung", "for refunds", "of bananas"),
    *(
        "with a discount",
        "by bicycle",
        "for hospitals",
        "from schools",
        "with attachments",
        "on holiday",
        "at Christmas",
    ),
    *("that were recalled", "that bounced", "with a deposit", "from competitors", "about billing", "due to weather"),
]

# {p} is a noun with its predicate, {n} a noun phrase, {one} that in the singular, and {s} "of" such a phrase.
# {s} also marks the kinds of question that take conditions.
WORDINGS = {
    "count": "How many {p}?|How many {p}?|How many {p}?|How many {p}?|Count the {n}.|What is the number of {n}?"
    "|Number of {n}|What's the total number of {n}?|Give me a count {s} please|Can you tell me how many {p}?",
    "sum": "What is the total {a} {s}?|What was the total {a} {s}?|Total {a} {s}|Sum of {a} {s}|Add up the {a} {s}."
    "|What is the sum of the {a} {s}?|How much {a} is there in total {s}?|What's the combined {a} {s}?"
    "|Sum the {a} {s}|Calculate the overall {a} {s}.|How much {a} did we have {s}?",
    "average": "What is the average {a} {s}?|What was the average {a} {s}?|Average {a} {s}|What's the mean {a} {s}?"
    "|What is the average {a} per {noun} {s}?"
    "|On average, what is the {a} {s}?|Compute the avg {a} {s}",
    "max": "What is the highest {a} {s}?|What was the maximum {a} {s}?|Max {a} {s}|What's the largest {a} {s}?"
    "|What is the biggest single {a} {s}?",
    "min": "What is the lowest {a} {s}?|What was the minimum {a} {s}?|Min {a} {s}|What's the smallest {a} {s}?",
    "distinct": "How many different {g}s are there {s}?|How many distinct {g}s appear {s}?|Number of unique {g}s {s}"
    "|How many {g}s are there {s}?",
    "list": "Which {p}?|Which {p}?|List the {n}.|Show me all {n}|What {p}?|Give me the list {s}",
    "highest": "Which {one} has the highest {a}?|What is the {most} {one}?|Which is the {most} {one}?"
    "|Which {noun} had the largest {a} {s}?|Show the {one} with the greatest {a}",
    "lowest": "Which {one} has the lowest {a}?|What is the {least} {one}?|Which is the {least} {one}?"
    "|Which {noun} had the smallest {a} {s}?|Find the {least} {one}",
    "top": "Top {k} {n} by {a}|What are the {k} {most} {n}?|List the {k} {n} with the highest {a}"
    "|Which {k} have the largest {a} {s}?",
    "bottom": "Bottom {k} {n} by {a}|What are the {k} {least} {n}?|Which {k} have the lowest {a} {s}?",
    "latest": "What is the most recent {one}?|Which is the newest {one}?|What was the last {one}?"
    "|Show the latest {one}|Which {noun} has the latest {day} {s}?",
    "earliest": "What is the earliest {one}?"
    "|Which {one} was {verb} first?|What was the first {one}?|Which {noun} has the earliest {day} {s}?",
    "rising": "Sort the {n} by {a}|List {n} sorted by {a}|Sort {n} by {a}, lowest first|Order the {n} by {a} ascending"
    "|Sort by {a} from lowest to highest {s}|List the {n} in order of {a}",
    "falling": "Sort the {n} by {a}, highest first|List {n} sorted by {a} descending"
    "|Rank the {n} by {a} from highest to lowest|Sort by {a} in descending order {s}",
    "commonest": "Which {g} has the most {n}?|What is the most common {g} {s}?|Which {g} had the highest number of {n}?"
    "|Which {g} appears most often {s}?",
    "rarest": "Which {g} has the fewest {n}?|What is the least common {g} {s}?|Which {g} had the lowest number of {n}?",
    "largest sum": "Which {g} has the highest total {a} {s}?|Which {g} had the most {a} in total {s}?"
    "|What {g} has the largest combined {a} {s}?|Top {g} by total {a} {s}",
    "smallest sum": "Which {g} has the lowest total {a} {s}?|Which {g} had the least {a} overall {s}?",
    "largest sums": "Top {k} {g}s by total {a} {s}|Which {k} {g}s have the highest total {a} {s}?"
    "|Top {k} {g}s by {a} {s}|What are the top {k} {g}s by {a} {s}?",
    "largest mean": "Which {g} has the highest average {a} {s}?|What {g} had the largest mean {a} {s}?",
    "smallest mean": "Which {g} has the lowest average {a} {s}?|In which {g} is the average {a} smallest {s}?",
    "best month": "Which month had the highest total {a} {s}?|In what month was the total {a} largest {s}?",
    "busiest year": "Which year had the most {n}?|In what year was the count highest {s}?",
    "counts": "How many {n} per {g}?|How many {n} are there in each {g}?|Count {n} by {g}|Number of {n} for each {g}"
    "|Give me a breakdown {s} by {g}|How many {n} does each {g} have?",
    "sums": "{a} by {g} {s}|"
    "Total {a} by {g} {s}|What is the total {a} per {g} {s}?|Sum of {a} for each {g} {s}"
    "|Show the total {a} {s}, grouped by {g}|Break down the {a} by {g} {s}",
    "means": "Average {a} by {g} {s}|What is the average {a} per {g} {s}?|What's the mean {a} in each {g} {s}?",
    "maxima": "Highest {a} per {g} {s}|What is the maximum {a} in each {g} {s}?",
    "monthly": "Total {a} by month {s}|What is the total {a} per month {s}?|Show the total {a} for each month {s}",
    "yearly": "How many {n} per year?|Count by year {s}|Number of {n} in each year",
    "things": "How many {things} are there {s}?|How many {things} in total {s}?|How many {things} did we have {s}?"
    "|How many {things} were recorded {s}?|What is the number of {things} {s}?",
    "most things": "Which {g} had the most {things} {s}?|What {g} got the most {things} {s}?",
    "most money": "Which {g} brought in the most {a} {s}?|Which {g} had the most {a} {s}?",
    "who most": "Who has the most {n}?|Who handled the most {n}?|Who had the largest number of {n}?",
    "who largest": "Who had the highest total {a} {s}?|Who has the most {a} in total {s}?",
    "who highest": "Who has the highest {a} {s}?|Who has the largest {a} {s}?",
    "who lowest": "Who has the lowest {a} {s}?|Who had the smallest {a} {s}?",
    "when last": "When was the latest {one}?|When was the last {one} {verb}?|When was the most recent {one}?",
    "when first": "When was the first {one}?|When was the earliest {one} {verb}?",
    "worth": "What is the total of the {n}?|What is the total of all {n}?|Sum of the {n}|Add up the {n}",
    "amount of": "What is the {a} of {key}?|What's the {a} for {noun} {key}?|{a} of {key}",
    "group of": "What is the {g} of {key}?|Which {g} does {noun} {key} have?|What {g} is {key}?",
}
