"""No template runs away with time or memory, and ordinary ones never meet a limit."""

import copy

import jinja2
import pytest

from campaigns.templates import limits
from campaigns.templates.assembly import TemplateError
from tests.harness.templates import template_of

STEPS = "more than 1,000,000 steps"
OUTPUT = "writes more than 4,000,000 characters"
LONG = "a text of more than 4,000,000 characters"
HANDLED = "more than 30,000,000 characters"
DEEP = "more than 50 deep"
DIGITS = "more than 100 digits"
SYNTAX = "more than 20,000 tags"

BIG = "{% set big = 'a' * 1000000 %}"


def repeated(body, times=100000):
    return f"{{% for i in range({times}) %}}{body}{{% endfor %}}"


def grown(start, growth, times=100):
    return f"{{% set n = namespace(x={start}) %}}" + repeated(f"{{% set n.x = {growth} %}}", times)


# Small in memory, but with 2**40 leaves.
TREES = grown("(1,)", "(n.x, n.x)", 40) + "{% set a = n.x %}" + grown("(1,)", "(n.x, n.x)", 40)

RUNAWAYS = [
    (repeated(repeated("")), STEPS),
    (repeated("{% for j in range(100000) if false %}{% endfor %}"), STEPS),
    (BIG + repeated("{% for c in big %}{% endfor %}"), STEPS),
    (repeated(repeated("{{ i|number }}")), STEPS),
    (repeated("{{ 1|number(locale='x' ~ i) }}"), STEPS),
    ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", DEEP),
    ("{% macro m(n) %}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(40) }}", STEPS),
    ("{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", DEEP),
    ("{% block b %}{{ self.b() }}{% endblock %}", DEEP),
    (repeated("x" * 100), OUTPUT),
    (repeated("{% if true %}" + "x" * 100 + "{% endif %}"), OUTPUT),
    (BIG + "{{ big }}" * 5, OUTPUT),
    (BIG + "{{ [big] * 5 }}", OUTPUT),
    ("{% set s %}ab{% endset %}" + "{% set s %}{{ s }}{{ s }}{% endset %}" * 40, (OUTPUT, STEPS)),
    (grown("'ab'", "n.x ~ n.x"), LONG),
    (grown("'ab'", "n.x + n.x"), LONG),
    (grown("[1]", "n.x + n.x"), STEPS),
    (grown("9", "n.x * n.x"), DIGITS),
    (grown("9", "n.x - -n.x", 1000), DIGITS),
    (grown("'ab'", "n.x|replace('', n.x)"), (LONG, HANDLED)),
    (grown("'ab'", "n.x|join(n.x)"), (LONG, HANDLED)),
    (grown("'\\\\'", "[n.x]|string"), LONG),
    (grown("[1]", "n.x|map('abs')", 100000), STEPS),
    (grown("(1,)", "(n.x,)") + "{{ {n.x: 1} }}", DEEP),
    ("{% set l = [1] %}" + repeated("{{ l.extend(l) }}"), STEPS),
    ("{% set l = [1] %}{% for x in l %}{{ l.append(1) }}{% endfor %}", STEPS),
    ("{% set l = [] %}{{ l.append(l) }}{{ l }}", DEEP),
    (BIG + "{% set l = [] %}" + repeated("{{ l.append(big[i:]) }}"), HANDLED),
    (BIG + repeated("{{ 'b' in big }}"), HANDLED),
    (BIG + repeated("{{ big is lower }}"), HANDLED),
    (BIG + repeated("{{ big.count('b') }}"), HANDLED),
    *[
        (TREES + f"{{{{ {use} }}}}", STEPS)
        for use in ("a", "n", "a == n.x", "a in [n.x]", "a is eq n.x", "{a: 1}", "{}[a]", "a ~ ''",
                    "a|tojson", "'%s' % (a,)", "'{}'.format(a)", "{}.get(a)", "{}.keys() - [a]")
    ],
    *[
        (f"{{{{ {wide} }}}}", LONG)
        for wide in ("'a' * 10**10", "10**10 * 'a'", "'%9999999999s' % 1", "'%.9999999999f' % 1",
                     "'%*s' % (10**10, 1)", "'%(a)9999999999s'|format(a=1)", "'%999999999s' is odd",
                     "'{:9999999999}'.format(1)", "'a'|center(10**10)", "'a'|center(width=10**10)",
                     "'a'|indent(10**10)", "'a'.ljust(10**10)", "'a'.zfill(10**10)",
                     "'\\t'.expandtabs(10**10)", "[1]|tojson(10**10)", "['a']|map('center', 10**10)",
                     "'a'['rjust'](10**10)", "('a'|attr('center'))(10**10)")
    ],
    *[
        (BIG + f"{{{{ {costly} }}}}", (LONG, HANDLED, STEPS))
        for costly in ("big.replace('a', big)", "big.join(big)", "('{0}' * 9999).format(big)",
                       "('%(a)s' * 9999) % {'a': big}", "('\\n' * 9999)|indent(big)", "big|sort",
                       "big[:200000]|wordwrap(1)", "('a ' * 9999)|wordwrap(1, wrapstring=big)",
                       "big.strip('b' * 999999 ~ 'a')", "big.rfind('ab' ~ big[:500000])",
                       "('<a>' * 300000)|striptags", "([[1] * 9] * 20000)|sum(start=[])",
                       "range(9999)|groupby('x', big)", "big[:9999]|map(attribute='0.' * 9999)",
                       "[1] * 10**10", "[1]|batch(10**10, 0)", "[1]|slice(10**10)")
    ],
    ("{{ 9 ** (9 ** 9) }}", DIGITS),
    ("{{ 1|round(-999999999) }}", DIGITS),
    ("{{ 1|round(999999999, 'ceil') }}", DIGITS),
    ("{{ ('f' * 9999)|int(base=16) }}", DIGITS),
    ("{{ " + "9" * 9999 + " }}", DIGITS),
    ("{{ range(10**10) }}", "100000"),
    ("{{ '{:{}}'.format(1, 10**10) }}", "write the width in the pattern"),
    ("{{ (1).to_bytes(10**10, 'big') }}", "unsafe"),
    ("{{ [10**10].sort(key='a'.center) }}", "takes no key"),
    ("{{ 'a'.translate({97: 'aa'}) }}", "unsafe"),
    ("{{ '{a:9999999999}'.format_map({'a': 1}) }}", "unsafe"),
    ("{{ [-1000000]|map('meter step', 0) }}", "No filter named"),
    ("{% autoescape 'a'|center(9999999999) %}{% endautoescape %}", "escaping is automatic"),
    ("{{ a }}" * 20000, SYNTAX),
    ("x" * 4_000_001, OUTPUT),
]  # fmt: skip


@pytest.mark.parametrize("html", [True, False])
@pytest.mark.parametrize(("source", "words"), RUNAWAYS, ids=range(len(RUNAWAYS)))
def test_a_runaway_ends_in_an_error_with_its_line_and_limit(source, words, html):
    with pytest.raises(TemplateError) as caught:
        template_of(f"First\n{source}", html=html).run({})
    assert str(caught.value).startswith("t, line 2: ")
    assert any(limit in str(caught.value) for limit in ([words] if type(words) is str else words))


FIELDS = {
    "name": "ada king",
    "tags": ["b", "a"],
    "order": {"id": 7, "lines": [{"title": f"Item {n}", "price": n % 9} for n in range(1000)]},
}


@pytest.mark.parametrize(
    "source",
    [
        "{{ name.split()[0].upper() }} {{ name[:3]|title }} {{ name.startswith(('a', 'b')) }}",
        "{{ '%05.1f %s' % (2.5, name) }} {{ '{:>6,} {n}'.format(1234, n=name) }} {{ 2 ** 64 }}",
        "{{ name|center(20)|indent(2, true)|wordwrap(5)|replace('a', 'o')|striptags|urlencode }}",
        "{{ tags|sort|join(', ') }} {{ '-'.join(tags) }} {{ 'a' in tags }} {{ tags|tojson(2) }}",
        "{{ tags|batch(3, '-')|list }} {{ tags|slice(2)|list }} {{ [tags, tags]|sum(start=[]) }}",
        "{% for k, v in {'a': 1}.items() if v is odd %}{{ k }}{% else %}none{% endfor %}",
        "{% set c = cycler(1, 2) %}{% set j = joiner() %}{{ j() }}{{ c.next() }}{{ j() }}",
        "{% for t in tags %}{{ loop.cycle(1, 2) }}{{ loop.changed(t) }}{{ loop.last }}{% endfor %}",
        "{% for t in tags %}{% block b scoped %}{{ t|upper }}{% endblock %}{% endfor %}",
        "{% for g in order.lines|groupby('price') %}{{ g.grouper }}{{ g.list|length }}{% endfor %}",
        "{{ order.lines|selectattr('price', 'gt', 3)|map(attribute='price')|sum }}",
        """{% macro row(line) %}<td>{{ line.title|upper }} {{ '%.2f'|format(line.price) }}
           {% endmacro %}{% set n = namespace(sum=0, all=[]) %}{% set seen = [] %}
           {% for line in order.lines|sort(attribute='price') %}
             {{ loop.index }} of {{ order.lines|length }} {{ row(line) }}{{ seen.append(line) or '' }}
             {% set n.sum = n.sum + line.price %}{% set n.all = n.all + [line] %}
           {% endfor %}{{ n.sum }} {{ seen|length }}""",
    ],
)
def test_ordinary_templates_give_what_jinja_gives_at_every_run(source):
    template = template_of(source, html=False)
    assert {template.render(FIELDS) for _ in range(8)} == {jinja2.Template(source).render(FIELDS)}


def test_a_path_through_a_missing_field_is_missing_and_not_forbidden():
    with pytest.raises(TemplateError, match="'order' is undefined"):
        template_of("{{ order.total + 1 }}", html=True).run({})


def test_output_may_reach_the_limit_and_a_branch_not_taken_is_not_counted():
    source = "ab" + repeated("{% if i < 0 %}" + "x" * 9999 + "{% endif %}c", 1000) + "{{ x }}"
    template = template_of(source, html=False)
    room = limits.MAX_OUTPUT_CHARACTERS - 1002
    assert len(template.render({"x": "x" * room})) == limits.MAX_OUTPUT_CHARACTERS
    with pytest.raises(TemplateError, match=OUTPUT):
        template.render({"x": "x" * (room + 1)})


@pytest.mark.parametrize(
    "source",
    [
        "{{ tags.append('c') }}{{ tags.sort() }}",
        "{{ order.lines[0].update(price=1) }}{{ order.pop('id') }}",
        "{% set order.id %}8{% endset %}",
        "{{ tags['cl' ~ 'ear']() }}",
        "{{ tags|indent }}",
    ],
)
def test_a_run_leaves_the_fields_as_they_were(source):
    fields = copy.deepcopy(FIELDS)
    try:
        template_of(source, html=True).run(fields)
    except TemplateError as error:
        assert "unsafe" in str(error)
    assert fields == FIELDS


def test_random_differs_between_recipients_and_draws_but_never_between_attempts():
    source = "{{ range(1000)|random }} {{ range(1000)|random }}{{ []|random }}"

    def draws():
        template = template_of(source, html=False)
        return [template.render({"email": f"{n}@example.org"}) for n in range(20)]

    assert draws() == draws()
    assert len({number for drawn in draws() for number in drawn.split()}) > 30
