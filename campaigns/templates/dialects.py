"""How other mailing tools write their placeholders, and the Jinja that does the same."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from recipients.fields import field_name

Match = re.Match[str]


@dataclass(frozen=True)
class Rule:
    tool: str
    pattern: re.Pattern[str]
    advise: Callable[[Match], str]


# Other tools' names, in lower case and without punctuation.
_SYNONYMS = {
    "email": "emailaddr emailaddress emailto recipientemail",
    "first_name": "fname firstname",
    "last_name": "lname lastname",
    "unsubscribe_url": """
        unsub unsubscribe unsubscribelink unsubscribeurl unsubcenterurl unsublink
        mailinglistunsubscribeurl tagunsubscribeurl asmgroupunsubscriberawurl
    """,
    "preferences_url": """
        updateprofile updatelink preferences profilecenterurl subscriptioncenterurl
        managepreferences managepreferenceslink asmpreferencesrawurl
    """,
    "browser_url": """
        archive archivelinkshort webversion webcopy webview webviewlink webviewurl viewemailurl
        messageurl permalink
    """,
}
_FIELDS = {name: field for field, names in _SYNONYMS.items() for name in names.split()}
_ABOUT_THE_CAMPAIGN = re.compile(
    r"(CURRENT_YEAR|MC_PREVIEW_TEXT|REWARDS\w*|LIST_ADDRESS\w*|HTML:LIST_\w+|SENDER-\S+|SYS_\w+)"
    r"|(LIST|MC|DATE|USER|CAMPAIGN):.*"
)
_WRITE_IT_OUT = "No field stands for it: write the text itself, or remove it."
_NO_TRACKING_TAG = "Remove it: no tag is needed for tracking."
_LIQUID_FILTERS = {"upcase": "upper", "downcase": "lower", "strip": "trim", "size": "length"}


def _field(name: str) -> str:
    field = field_name(name)
    return _FIELDS.get(field.replace("_", ""), field)


def _path(path: str) -> str:
    """As in Go's .Subscriber.Attribs.city, or Handlebars' this.price."""
    path = re.sub(r"^\$?\.?(Subscriber\.(Attribs\.)?|Tx\.Data\.)?", "", path.strip())
    return (
        ".".join("item" if name == "this" else _field(name) for name in path.split(".")) or "item"
    )


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _write(jinja: str) -> str:
    return f"Write {jinja} instead."


def _output(expression: str, fallback: str | None = None) -> str:
    otherwise = f" or {_quoted(fallback)}" if fallback else ""
    return _write(f"{{{{ {expression}{otherwise} }}}}")


def _statement(statement: str) -> str:
    return _write(f"{{% {statement} %}}")


def _value(match: Match) -> str:
    if _ABOUT_THE_CAMPAIGN.fullmatch(match["name"]):
        return _WRITE_IT_OUT
    return _output(_field(match["name"]), match.groupdict().get("fallback"))


def _link(match: Match) -> str:
    return _write(f'<a href="{{{{ {_field(match["name"])} }}}}">…</a>')


def _mailchimp(match: Match) -> str:
    tag = unquote(match["name"])
    word, _, rest = tag.partition(":")
    match word.upper():
        case "IF" | "ELSEIF" | "IFNOT":
            keyword = {"IF": "if", "ELSEIF": "elif", "IFNOT": "if not"}[word.upper()]
            return _statement(f"{keyword} {_mailchimp_condition(rest)}")
        case "ELSE":
            return _statement("else")
        case "END":
            return _statement("endif")
        case "INTERESTED":
            group, _, interest = rest.partition(":")
            return _statement(f"if {_quoted(interest)} in {_field(group)}")
        case "UPPER" | "LOWER" | "TITLE" | "URL" if rest:
            return _output(f"{_field(rest)}|{'urlencode' if word == 'URL' else word.lower()}")
    if _ABOUT_THE_CAMPAIGN.fullmatch(tag) or (rest and word != "HTML"):
        return _WRITE_IT_OUT
    return _output(_field(rest or word))


def _mailchimp_condition(condition: str) -> str:
    name, *compared = re.split(r"\s*(!=|[<>]=?|=)\s*", condition, maxsplit=1)
    if not compared:
        return _field(name)
    operator, value = compared
    value = value if value.isdigit() else _quoted(value)
    return f"{_field(name)} {'==' if operator == '=' else operator} {value}"


def _handlebars_block(match: Match) -> str:
    sign, word, argument = match["sign"], match["word"], match["argument"].strip()
    if sign == "/":
        ends = {"each": "endfor", "with": "endwith"}
        return _statement(ends.get(word, "endif"))
    subject = _path(argument or word)
    if word == "each":
        return _statement(f"for item in {subject}")
    if word == "with":
        return _statement(f"with item = {subject}")
    return _statement(f"if not {subject}" if word == "unless" or sign == "^" else f"if {subject}")


def _go_action(match: Match) -> str:
    word, argument = match["word"], match["argument"].strip()
    if word == "range":
        loop = f"{{% for item in {_path(argument.rpartition(':=')[2])} %}}"
        return _write(f"{loop}, and {{% endfor %}} for its {{{{ end }}}},")
    if word == "template":
        return _write("{{ content }}")
    if word in ("Date", "L.T"):
        return _WRITE_IT_OUT
    compared = re.fullmatch(r"(eq|ne|lt|le|gt|ge) (\S+) (.+)", argument)
    if compared:
        operators = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
        condition = f"{_path(compared[2])} {operators[compared[1]]} {compared[3]}"
    else:
        condition = " ".join(part if part == "not" else _path(part) for part in argument.split())
    if word == "else if":
        return _statement(f"elif {condition}")
    return _write(f"{{% if {condition} %}}, and {{% endif %}} for its {{{{ end }}}},")


def _go_value(match: Match) -> str:
    return _WRITE_IT_OUT if match["path"].startswith(".Campaign") else _output(_path(match["path"]))


def _track_link(match: Match) -> str:
    target = match["target"]
    return _write(target.strip('"')) if target[0] == '"' else _output(_path(target))


def _liquid_filters(match: Match) -> str:
    expression = match["name"]
    for name, arguments in re.findall(
        r"""\|\s*(\w+)\s*(?::((?:"[^"]*"|'[^']*'|[^|])*))?""", match["filters"]
    ):
        arguments = arguments.strip()
        if name == "default":
            arguments += ", true"  # Liquid's default also stands in for an empty value.
        elif name == "date":
            arguments = '"long"'
        expression += f"|{_LIQUID_FILTERS.get(name, name)}" + (
            f"({arguments})" if arguments else ""
        )
    return _output(expression)


def _liquid_tag(match: Match) -> str:
    words = {
        "assign": "set", "capture": "set", "endcapture": "endset", "elsif": "elif",
        "unless": "if not", "endunless": "endif",
    }  # fmt: skip
    return _statement(f"{words[match['word']]} {match['argument'].strip()}".strip())


def _rule(tool: str, pattern: str, advise: Callable[[Match], str] | str = _value) -> Rule:
    compiled = re.compile(pattern, re.DOTALL)
    return Rule(tool, compiled, (lambda _: advise) if isinstance(advise, str) else advise)


def _tag(tool: str, inside: str, advise: Callable[[Match], str] | str = _value) -> Rule:
    return _rule(tool, rf"\{{\{{[-~]?\s*+{inside}\s*[-~]?\}}\}}", advise)


_NAME = r"(?P<name>[A-Za-z][\w-]{0,60})"
_HEX = "[0-9A-Fa-f]{2}"
_BAR = r"(?:\||%7[Cc])"
_STAR = r"(?:\*|%2[Aa])"
_MERGE_TAG = r"[A-Za-z]\w{0,60}(?:(?::|%3[Aa])[^|*\n]{0,100}?)?"
# In a Markdown table without spaces, *a*|B|*c* is three cells.
_BETWEEN_EMPHASES = r"(?:(?<=[a-zA-Z0-9])|(?<=[a-zA-Z0-9]\*))\*\|\w{1,60}\|\*\*?[a-zA-Z0-9]"

# Where two rules match the same text, the earlier one counts.
TEXT_RULES = (
    _rule(
        "Mailchimp",
        rf"(?=[*%])(?!{_BETWEEN_EMPHASES}){_STAR}{_BAR}(?P<name>{_MERGE_TAG}){_BAR}{_STAR}",
        _mailchimp,
    ),
    _rule("TYPO3", r"###USER_(?P<name>\w{1,60})###"),
    _rule("TYPO3", r"###(?P<name>[A-Z]{2,30}_\w{1,60}|[A-Z]{3,30})###"),
    _rule("listmonk", r"@TrackLink\b(?!\.\w)", _NO_TRACKING_TAG),
    _rule("SendGrid", r"<% ?(?P<name>asm_\w{1,40}|unsubscribe) ?%>"),
    _rule("percent-encoded Jinja", r"%7[Bb]%7[Bb](?:%20)?(?P<name>\w{1,60})(?:%20)?%7[Dd]%7[Dd]"),
    _rule("Mailgun", rf"%recipient\.{_NAME}%"),
    _rule("Mailgun", r"%recipient_(?P<name>email|name|fname|lname)%"),
    _rule("Mailgun", r"%(?P<name>(?:tag_|mailing_list_)?unsubscribe_url)%"),
    _rule("Salesforce", r"%%=v\(@(?P<name>\w{1,60})\)=%%"),
    _rule("Salesforce", r"%%(?:\[|=\w{1,40}\()", "Write AMPscript as {% if … %} and {{ … }}."),
    _rule("Salesforce", rf"%%(?!{_HEX}%)(?P<name>[A-Za-z_]\w{{1,40}}(?: \w{{1,20}}){{0,3}})%%"),
    _rule("Salesforce", rf"\{{!(?:Contact|Lead|Recipient)\.{_NAME}\}}"),
    # Not the middle of %C3%A9TAT%20 or of 50%OFF%20.
    _rule(
        "ActiveCampaign",
        rf"%(?!(?:{_HEX}|(?<=\d%))[\w-]{{0,60}}%{_HEX})(?P<name>[A-Z][A-Z0-9_-]{{2,60}})%",
    ),
    _rule("Mailjet", rf"""\[\[(?:data|var):{_NAME}(?::"?(?P<fallback>[^]"\n]{{0,100}})"?)?\]\]"""),
    _rule("Mailjet", r"\[\[(?P<name>UNSUB_LINK|PERMALINK|EMAIL_TO)(?:_[A-Z]{2})?\]\]"),
    _rule(
        "Sendy or Campaign Monitor",
        r"\[(?P<name>\w[\w ]{0,60}), ?fallback=(?P<fallback>[^]\n]{0,100})\]",
    ),
    # Not the text or label of a Markdown link.
    _rule(
        "Sendy or Campaign Monitor",
        r"\[(?<![\]\w]\[)(?P<name>unsubscribe|webversion|preferences|Email)\](?![(\[])",
    ),
    _rule(
        "Sendy or Campaign Monitor",
        r"<(?P<name>unsubscribe|webversion|preferences)(?:\s[^<>]{0,300})?>",
        _link,
    ),
    _rule("Mautic", rf"\{{(?:contact|lead)field={_NAME}(?:\|(?P<fallback>[^}}\n]{{0,100}}))?\}}"),
    _rule("Mautic", r"\{(?P<name>unsubscribe_url|webview_url)\}"),
    _rule("Mautic", r"\{(?P<name>unsubscribe|webview)_text\}", _link),
    _rule("MailerLite", r"\{\$url\}", _output("browser_url")),
    _rule(
        "MailerLite",
        rf"""\{{\${_NAME}(?:\|default[:(]["']?(?P<fallback>[^}}"'\n)]{{0,100}})["']?\)?)?\}}""",
    ),
)

_GO = "listmonk or Go"
TAG_RULES = (
    _tag("listmonk", r"(?P<name>UnsubscribeURL|MessageURL)(?:\s+\.)?"),
    _tag("listmonk", r"TrackView(?:\s+\.)?", _NO_TRACKING_TAG),
    _tag("listmonk", r"OptinURL(?:\s+\.)?", "Remove it: a campaign goes to confirmed recipients."),
    _tag("listmonk", r'TrackLink\s+(?P<target>"[^"]+"|[.$]\S+).*', _track_link),
    _tag(_GO, r"(?P<path>\$?\.[\w.]*+).*", _go_value),
    _tag(
        _GO,
        r"""(?P<word>if|else if|with|range|template|Date|L\.T)\s++"""
        r"""(?P<argument>(?:(?:not|eq|ne|lt|le|gt|ge)\s)?[.$"].*?)""",
        _go_action,
    ),
    _tag(
        "Handlebars or Mustache",
        r"(?P<sign>[#^/])\s*(?P<word>[\w.]++)(?P<argument>.*?)",
        _handlebars_block,
    ),
    _tag("Handlebars", r"else if\s+(?P<name>[\w.]+)", lambda m: _statement(f"elif {_path(m[1])}")),
    _tag("Handlebars or Go", "else", _statement("else")),
    _tag(
        "Handlebars or Mustache",
        r"(?:\{|&)\s*(?P<name>[A-Za-z_][\w.]*)\s*\}?",
        lambda m: _output(_path(m[1])),
    ),
    _tag(
        "Handlebars or Mustache",
        r">\s*([\w./-]++).*",
        lambda m: _statement(f'include "{m[1]}.html"'),
    ),
    _tag("Handlebars or Mustache", "!.*", _write("{# … #}")),
    _tag(
        "Handlebars",
        "@(index|first|last)",
        lambda m: _output(f"loop.{m[1]}".replace("index", "index0")),
    ),
    _tag("Mailjet", rf"""(?:data|var):{_NAME}(?::"?(?P<fallback>[^"]*?)"?)?"""),
    _tag("Liquid", r"(?P<name>[\w.]++)(?P<filters>(?:\s*+\|\s*+\w++)++\s*+:.*?)", _liquid_filters),
    _rule(
        "Liquid",
        r"\{%-?\s*+(?P<word>assign|(?:end)?capture|elsif|(?:end)?unless)\b(?P<argument>.*?)-?%\}",
        _liquid_tag,
    ),
    _rule("Klaviyo", r"\{%\s*(?P<name>(?:unsubscribe|web_view|manage_preferences)_link)\s*%\}"),
    _rule("Klaviyo", r"\{%\s*(?P<name>unsubscribe|web_view|manage_preferences)\b.*%\}", _link),
)
