"""The parser of filters, on whatever it may be given."""

from hypothesis import given, settings
from hypothesis import strategies as st

from recipients.segments import syntax
from recipients.segments.syntax import FilterError, Has, Junction, Not, parse, quoted

VALUES = st.text(st.characters(min_codepoint=1, exclude_categories=["Cs"])) | st.text(
    "\"'\\\n“ 1.-"
)
FIELDS = st.sampled_from(["plan", "fields.größe", "in", "is", "days"])
ONE_VALUE = st.sampled_from(["=", "<", "<=", ">", ">=", "contains", "starts", "ends"])
TREES = st.recursive(
    st.one_of(
        st.tuples(ONE_VALUE, FIELDS, st.lists(VALUES, min_size=1, max_size=1)),
        st.tuples(st.just("in"), FIELDS, st.lists(VALUES, min_size=1, max_size=3)),
        st.tuples(st.sampled_from(["empty", "true"]), FIELDS, st.just([])),
        st.tuples(st.just(":"), st.just("tag"), st.lists(VALUES, min_size=1, max_size=1)),
    ),
    lambda trees: (
        st.tuples(st.just("not"), trees)
        | st.tuples(st.sampled_from(["and", "or"]), st.lists(trees, min_size=2, max_size=3))
    ),
    max_leaves=8,
)
SPELLINGS = {
    "starts": "starts with {}",
    "ends": "ends with {}",
    "in": "in ({})",
    "empty": "is empty",
    "true": "",
}
BINDING = {"or": 0, "and": 1, "not": 2}
WORDS = (
    """and or not in is empty contains starts with days ago plan tag : = != ! < ( ) , " ' “ ” \\"""
)


def written(tree, around=-1):
    """With only the brackets that it needs."""
    match tree:
        case "not", part:
            return f"not {written(part, BINDING['not'])}"
        case word, parts:
            text = f" {word} ".join(written(part, BINDING[word]) for part in parts)
            return f"({text})" if BINDING[word] <= around else text
    operator, field, values = tree
    spelling = SPELLINGS.get(operator, f"{operator} {{}}")
    return f"{field} {spelling.format(', '.join(map(quoted, values)))}"


def tree_of(node):
    match node:
        case Not():
            return "not", tree_of(node.part)
        case Junction():
            return node.word, [*map(tree_of, node.parts)]
        case Has():
            return ":", node.kind.text, [node.name.text]
        case syntax.Test():
            return node.operator, node.field.text, [each.text for each in node.values]


@settings(max_examples=300)
@given(TREES)
def test_a_filter_reads_back_as_it_was_written(tree):
    assert tree_of(parse(written(tree))) == tree


@settings(max_examples=1000)
@given(
    st.lists(st.sampled_from(WORDS.split()) | st.text(st.characters(), max_size=3)).map(" ".join)
)
def test_any_text_is_read_or_refused_with_its_place(text):
    try:
        tree = tree_of(parse(text))
    except FilterError as error:
        *_, shown, pointer = str(error).split("\n")
        assert pointer.strip() == "^" and len(pointer) <= len(shown) + 1
    else:
        assert tree_of(parse(written(tree))) == tree
