"""Plain questions about help pages, with the real encoders."""

import pytest
from stubs import StubEngine

from citehop import Agent, Message
from citehop.answering.statements import statements_of
from citehop.core.records import Evidence
from citehop.questions.expectations import lacks_expected
from citehop.questions.grammar import as_addressed, as_statement, asks_for_a_definition, standalone
from citehop.ranking.register import practical_chance
from citehop.text.ranges import holds_figure
from citehop.text.tables import Row

GYM = {
    "joining": "Joining costs $40. Members may bring one guest a week. Lockers are emptied every night.",
    "classes": "Classes are booked in the app. Three missed classes suspend booking for two weeks.",
    "building": "Towels are handed out at the front desk. We have no creche. Glass bottles are not allowed.",
    "videos": "Videos of your workouts are limited to 80 MB each.",
}


@pytest.fixture(scope="module")
def gym():
    return Agent([StubEngine(GYM, {"*": list(GYM)})], home=False)


@pytest.mark.parametrize(
    ("question", "short", "said"),
    [
        ("How long am I suspended for?", "two weeks", "Three missed classes suspend booking for two weeks."),
        ("How much is it to sign up?", "$40", "Joining costs $40."),
        ("Where do I get a towel?", "front desk", "Towels are handed out at the front desk."),
        ("Can I bring a glass bottle?", "no", "Glass bottles are not allowed."),
        ("When does the creche open?", "", "We have no creche."),
    ],
)
def test_a_plain_question_is_answered_by_its_one_sentence(gym, question, short, said):
    result = gym.ask(question)
    assert (result.status, result.text) == ("answered", f"{said} [1]")
    assert result.short_answer.endswith(short) if short else result.short_answer is None


@pytest.mark.parametrize(
    "question",
    ["How many videos can I upload?", "How much is a towel?", "How much does a massage cost?", "Who owns the gym?"],
)
def test_what_the_pages_do_not_hold_is_declined(gym, question):
    assert gym.ask(question).status == "unanswered"


def test_a_question_about_one_case_is_not_answered_from_another():
    pages = {
        "post": "Standard post takes 3 to 5 working days. Priority post arrives on the next working day.",
        "backups": "Backups are kept for 35 days. A parcel can be returned within 30 days of collection.",
    }
    agent = Agent([StubEngine(pages, {"*": list(pages)})], home=False)
    assert agent.ask("How long does priority post take?").short_answer == "the next working day"
    for question in ("How long does a backup take?", "How long does collection take?"):
        assert agent.ask(question).status == "unanswered"


def test_one_step_is_not_given_as_the_short_of_a_procedure(indexed):
    page = "## Printer is offline\n1. Switch the printer off for 30 seconds.\n2. Reseat the cable.\n3. Print a test."
    result = Agent([indexed({"runbook.md": page})]).ask("What do I do if the printer is offline?")
    assert (result.short_answer, "Reseat the cable" in result.text) == (None, True)


def test_two_prices_for_other_plans_are_no_conflict(indexed):
    index = indexed({"a.md": "The Team plan costs $12 a month.", "b.md": "The Team plan costs $15 a month."})
    assert Agent([index]).ask("How much is the Team plan?").status == "partial"
    assert Agent([index]).ask("How much is the Enterprise plan?").status == "unanswered"


def test_a_copy_of_a_page_does_not_lower_the_confidence(gym):
    pages = GYM | {"copy": GYM["joining"]}
    doubled, question = Agent([StubEngine(pages, {"*": list(pages)})], home=False), "How much is it to sign up?"
    assert doubled.ask(question).confidence == gym.ask(question).confidence


def test_a_pages_own_no_is_not_given_for_the_opposite_question(indexed):
    agent = Agent([indexed({"faq.md": "## Do I have to wear a cap?\nNo, but most swimmers do."})])
    assert agent.ask("Do I need to wear a cap?").short_answer == "no"
    opposite = agent.ask("Is a cap optional?")
    assert (opposite.short_answer, opposite.text) == (None, "Do I have to wear a cap? No, but most swimmers do. [1]")


def test_two_rules_about_one_tier_are_no_conflict(reservo):
    result = Agent([reservo]).ask("What is the cancellation window for basic members?")
    assert (result.status, result.short_answer) == ("answered", "24 hours")


def test_a_name_that_is_also_the_heading_is_the_short_answer(reservo):
    assert Agent([reservo]).ask("Which room is recommended for interviews?").short_answer == "Focus"


def test_an_answer_from_running_prose_is_never_graded_high():
    filler = "Our staff are glad to show you round, and you can ask them anything that you like at any time. " * 6
    agent = Agent([StubEngine({"page": f"{filler}Joining costs $40."}, {"*": ["page"]})], home=False)
    result = agent.ask("How much is it to sign up?")
    assert (result.short_answer, result.confidence.grade, result.confidence.calibrated) == ("$40", "MEDIUM", False)


def test_the_register_tells_help_pages_from_an_encyclopedia():
    article = "Imre Valko (1921–1990) was a Hungarian novelist, who was known for his portraits of the coast."
    assert practical_chance("Where was Imre Valko born?", [article]) < 0.1
    assert practical_chance("Where do I get a towel?", list(GYM.values())) > 0.9


@pytest.mark.parametrize(
    ("question", "fitting", "other"),
    [
        ("How many files can I keep?", "up to 20 files", "50 MB per file"),
        ("How many desks are there?", "2020 desks", "It opened in 2020."),
        ("How many days do I have?", "two weeks", "$5"),
        ("How long are copies kept?", "for a month", "every six hours"),
        ("How much is the bus?", "free", "40 minutes"),
        ("How much is the kettle?", "name: Kettle; price: 30", "name: Kettle; watts: 900"),
        ("What time do you shut?", "6.30pm", "at weekends"),
        ("How fast does it go?", "25 km/h", "60 km"),
    ],
)
def test_the_kind_of_answer_that_a_question_expects(question, fitting, other):
    assert (lacks_expected(question, fitting), lacks_expected(question, other)) == (False, True)


def test_a_condition_does_not_set_the_kind_of_answer():
    assert not lacks_expected("What happens if I do not pay the fee?", "We close the account.")


def test_statements_keep_what_they_cannot_stand_without():
    text = (
        "Post costs $4. It is free on Sundays. For more information, see the terms.\n\n"
        "**Can I collect?**\nYes, at the shop.\n\nInstall it with:\n\n```\nget post\n```\n\n"
        "| Size | Price |\n|---|---|\n| Large | $9 |"
    )
    assert [statement.said for statement in statements_of(Evidence(handle="e1", text=text))] == [
        "Post costs $4.",
        "Post costs $4. It is free on Sundays.",
        "Can I collect? Yes, at the shop.",
        "Install it with: get post",
        "Size: Large; Price: $9.",
    ]


def test_shapes_of_everyday_questions():
    assert as_addressed("How long am I kept off my account?") == "How long are you kept off your account?"
    assert as_statement("My card broke, can I get another?") == "You can get another."
    assert asks_for_a_definition("What is a snapshot?")
    assert not asks_for_a_definition("What is the late fee?")


ACCOUNT = """# Your account

## Remove a user

1. Go to Account > Users.
2. Choose the user and press Remove. Their API keys stop working at once.

## Turn on two-factor authentication

1. Open Account > Security.
2. Scan the QR code with your authenticator app.

## Change the Wi-Fi name

1. Go to Settings > Wireless.
2. Enter the new name and press Save.
"""


@pytest.mark.parametrize(
    ("task", "step"),
    [
        ("remove a user", "press Remove"),
        ("delete a user", "press Remove"),
        ("set up two-factor authentication", "Scan the QR code"),
        ("change the wireless name", "Enter the new name"),
        ("turn off two-factor authentication", None),
        ("change the Wi-Fi password", None),
        ("create an API key", None),
    ],
)
def test_steps_are_given_only_for_their_own_task(indexed, task, step):
    result = Agent([indexed({"account.md": ACCOUNT})]).ask(f"How do I {task}?")
    assert step in result.text if step else result.status == "unanswered"


TEAMS = {
    "owners.md": "The DNS proxy is owned by the Edge team. The billing service is owned by the Commerce team.",
    "teams.md": "# Teams\n\n## Edge team\n\nThe Edge team is led by Priya Raman. It works from the Leeds office.\n\n"
    "## Commerce team\n\nThe Commerce team is led by Tomas Berg. It works from the Malmo office.",
}


@pytest.mark.parametrize(
    ("question", "short"),
    [
        ("Who leads the team that owns the DNS proxy?", "Priya Raman"),
        ("Which office does the team that owns the billing service work from?", "Malmo"),
        ("What is the team that owns the billing service?", "Commerce"),
        ("What is the budget of the team that owns the DNS proxy?", None),
        ("Where does the person who leads the Edge team live?", None),
    ],
)
def test_a_described_thing_is_a_step_and_not_the_answer(indexed, question, short):
    result = Agent([indexed(TEAMS)]).ask(question)
    assert short in result.short_answer if short else result.status == "unanswered"


def test_what_is_lacking_is_searched_for_by_the_name_that_was_found():
    named = "Who leads the Edge team?"
    pages = {"owners": TEAMS["owners.md"], "edge": "The Edge team is led by Priya Raman."}
    result = Agent([StubEngine(pages, {named: ["edge"], "*": ["owners"]})], home=False).ask(
        "Who leads the team that owns the DNS proxy?"
    )
    assert (result.short_answer, [c.doc_id for c in result.citations]) == ("Priya Raman", ["owners", "edge"])


PLANS = """# Plans

| Plan | Price | Support | Audit log |
|---|---|---|---|
| Starter | $29 | Email | No |
| Business | $99 | Email and phone | Yes |

## Volume discounts

| Gateways ordered | Discount |
|---|---|
| 10-49 | 5% |
| 50-199 | 12% |
| 200 or more | 20% |
"""


@pytest.mark.parametrize(
    ("question", "short"),
    [
        ("Which plans include phone support?", "Business"),
        ("Which plans include email support?", "Starter; Business"),
        ("Which plan has an audit log?", "Business"),
        ("Which plans include chat support?", None),
        ("What discount do I get on 60 gateways?", "12%"),
        ("What discount do I get on 500 gateways?", "20%"),
        ("What discount do I get on 5 gateways?", None),
    ],
)
def test_rows_are_found_by_what_they_have_or_by_their_range(indexed, question, short):
    assert Agent([indexed({"plans.md": PLANS})]).ask(question).short_answer == short


@pytest.mark.parametrize(
    ("header", "cell", "figure", "holds"),
    [
        ("Weight", "2–5 kg", "3000 g", True),
        ("Weight", "2–5 kg", "3 g", False),
        ("Weight (kg)", "up to 2", "2 kg", True),
        ("Weight (kg)", "under 2", "2 kg", False),
        ("Weight", "30 kg or more", "31 kg", True),
        ("Weight", "10-49", "12%", None),
        ("Weight", "5 kg", "5 kg", None),
        ("Length", "2–5 kg", "3 kg", None),
    ],
)
def test_a_range_holds_a_figure_only_of_its_own_kind(header, cell, figure, holds):
    row = Row((header, "Postage"), (cell, "$4"), (0, 0))
    assert holds_figure(row, f"What is the postage for a weight of {figure}?") is holds


def test_a_release_note_is_given_with_its_version(indexed):
    notes = "# Release notes\n\n## 4.2.0\n\nAdds WireGuard tunnels.\n\n## 4.1.3\n\nFixes a memory leak."
    assert Agent([indexed({"notes.md": notes})]).ask("Which version added WireGuard?").text.startswith("4.2.0: Adds")


def test_a_list_of_what_is_so_does_not_say_what_is_not(indexed):
    agent = Agent([indexed({"it.md": "# IT\n\nThe supported browsers are:\n\n- Chrome\n- Firefox\n- Safari"})])
    assert "Firefox" in agent.ask("Which browsers are supported?").text
    assert agent.ask("Which browsers are not supported?").status == "unanswered"


def test_a_column_that_the_question_does_not_name_is_never_graded_high(indexed):
    rows = "| Model | Memory | Weight |\n|---|---|---|\n| Aero 13 | 16 GB | 1.1 kg |\n| Aero 15 | 32 GB | 1.8 kg |"
    agent = Agent([indexed({"it.md": f"# IT guide\n\n## Laptops\n\n{rows}"})])
    assert agent.ask("How much memory does the Aero 15 have?").short_answer == "32 GB"
    assert agent.ask("How much storage does the Aero 15 have?").confidence.grade != "HIGH"


def test_a_plain_line_above_steps_is_their_heading(indexed):
    steps = "1. Warn everyone nearby.\n2. Cover the spill with bicarbonate.\n3. Sweep the residue into a bag."
    page = f"{'Coats are required in all labs. ' * 14}\n\nCleaning up an acid spill\n\n{steps}"
    agent = Agent([indexed({"safety.txt": page})])
    assert "bicarbonate" in agent.ask("How do I clean up an acid spill?").text
    assert agent.ask("How do I clean up a mercury spill?").status == "unanswered"


def test_a_description_leads_from_one_table_to_another(indexed):
    owners = "| Area | Owning team |\n|---|---|\n| Autoclave | Microbiology |\n| Vans | Logistics |"
    teams = "| Team | Lead |\n|---|---|\n| Microbiology | Tom Eastwood |\n| Logistics | Marta Kowal |"
    agent = Agent([indexed({"directory.md": f"# Who owns what\n\n{owners}\n\n## Teams\n\n{teams}"})])
    assert agent.ask("Who leads the team that owns the vans?").short_answer == "Marta Kowal"


def test_how_much_asks_for_the_price_column(indexed):
    rows = "Test,Bottle,Turnaround,Price\nLead,125 ml,5 days,£18\nNitrate,250 ml,3 days,£12\n"
    assert Agent([indexed({"tests.csv": rows})]).ask("How much is a lead test?").short_answer == "£18"


def test_a_pronoun_follows_the_latest_topic():
    history = [Message(role="user", content=said) for said in ("How much is a lead test?", "What about nitrate?")]
    assert standalone("What bottle does it need?", history) == "What bottle does nitrate need?"
