"""An answer as the web page draws it, so that the page needs no Markdown parser and never handles HTML."""

from markdown_it.token import Token

from citehop.agent.showing import closest_passages, worthwhile_guess
from citehop.core.events import Event, RunFinished
from citehop.core.records import Record
from citehop.core.results import Answer, SearchResult
from citehop.server.markdown.document import tokens_of


class Node(Record):
    tag: str
    """An HTML element's name, or `cite` for a marker, or `address` for that of a link which is not live."""
    attributes: dict[str, str] = {}
    children: "list[Node | str]" = []


class Closest(Record):
    evidence: str
    preview: str


class Display(Record):
    """For the web page. It may change in any release."""

    text: list[Node | str]
    closest: list[Closest]
    guess: str | None


class DisplayedFinish(RunFinished):
    display: Display | None


def displayed(event: Event) -> Event:
    if not isinstance(event, RunFinished):
        return event
    return DisplayedFinish.model_construct(at=event.at, result=event.result, display=display_of(event.result))


def display_of(result: SearchResult | None) -> Display | None:
    if not isinstance(result, Answer):
        return None
    closest = [Closest(evidence=close.item.handle, preview=close.preview) for close in closest_passages(result)]
    return Display(text=_tree(tokens_of(result)), closest=closest, guess=worthwhile_guess(result))


def _tree(tokens: list[Token]) -> list[Node | str]:
    open_nodes = [Node(tag="")]
    for token in (token for token in tokens if not token.hidden):  # a tight list hides its paragraphs
        if token.nesting < 0:
            open_nodes.pop()
        elif token.nesting > 0:
            open_nodes[-1].children.append(node := Node(tag=token.tag, attributes=_attributes(token)))
            open_nodes.append(node)
        else:
            open_nodes[-1].children.extend(_leaves(token))
    return open_nodes[0].children


def _leaves(token: Token) -> list[Node | str]:
    match token.type:
        case "inline":
            return _tree(token.children or [])
        case "text":
            return [token.content]
        case "softbreak":
            return [" "]
        case "fence" | "code_block":
            return [Node(tag="pre", children=[token.content.removesuffix("\n")])]
        case "mark":
            return [Node(tag="mark", children=["unverified"])]
        case "cite":
            return [Node(tag="cite", attributes={"number": str(token.meta["number"])})]
    return [Node(tag=token.tag, children=[token.content] if token.content else [])]


def _attributes(token: Token) -> dict[str, str]:
    attributes = {name: str(value) for name, value in token.attrs.items() if name in ("href", "start")}
    if style := token.attrs.get("style"):
        attributes["align"] = str(style).removeprefix("text-align:")
    return attributes
