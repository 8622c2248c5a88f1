"""Which properties compete: `margin` with `margin-top`, `font` with `line-height`."""

import re

# Most longhands begin with their shorthand's name. These are renamed so that they do too.
# Taking two properties for rivals when they are not is harmless, so the table errs that way.
_RENAMED = [
    (re.compile(pattern), name)
    for pattern, name in {
        r"line-height": "font-line-height",
        r"(top|right|bottom|left)": r"inset-\1",
        r"border-(.*-)?radius": "radius",
        r"border-(.*-)?(collapse|spacing)": r"table-\2",
        r"border-(width|style|color)": "border",
        r"(min-|max-)?(width|height)": r"\1size-\2",
        r"(min-|max-)?((inline|block)-size|logical-.*)": r"\1size",
        r"(.*?)-(block|inline|start|end)(-.*)?": r"\1",
        r"(margin|padding|border)-(before|after)(-.*)?": r"\1",
        r"(align|justify|place)-(.*)": r"place-\2",
        r"(grid-)?(row-|column-)?gap": "gap",
        r"(grid|flex|column)(s|-.*)": r"\1",
        r"(page-)?break-.*": "break",
        r"text-wrap.*": "white-space",
        r"word-wrap": "overflow-wrap",
        r"baseline-.*|alignment-baseline": "vertical-align",
        r"color-scheme": "scheme",
    }.items()
]
_VENDOR = re.compile(r"^-[a-z]+-")


def reach_of(name: str) -> str:
    """What a property sets, as a path: a shorthand's is the beginning of its longhands'."""
    if name == "all":
        return ""
    if name.startswith("--"):
        return f"{name}:"
    name = _VENDOR.sub("", name)
    for pattern, renamed in _RENAMED:
        if found := pattern.fullmatch(name):
            return found.expand(renamed) + "-"
    return name + "-"


def compete(reach: str, other: str) -> bool:
    return reach.startswith(other) or other.startswith(reach)
