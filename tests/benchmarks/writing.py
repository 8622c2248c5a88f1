"""Other ways to write the same newsletter, each beside the plain one, and the check."""

import os
import re
from html import unescape

from tests.benchmarks.rig import NEWSLETTER, fresh_bench

COUNT = 100_000
STORY = re.compile(
    r'<tr><td class="story">\s*<img src="(.*?)".*?<h2>(.*?)</h2>\s*<p>(.*?)</p>.*?href="(.*?)".*?'
    r"</table>\s*</td></tr>",
    re.DOTALL,
)
STORIES = STORY.findall(NEWSLETTER)
GREETING = (
    "Hello {{ first_name }}, here is what happened around {{ city }} this week. "
    '{% if plan == "free" %}Join us, {{ first_name }}.{% else %}Thank you.{% endif %}'
)


def markdown(stories):
    story = "![{1}]({0})\n\n## {1}\n\n{2}\n\n[Read the story]({3}){{.button}}"
    return "\n\n".join([GREETING, *(unescape(story.format(*each)) for each in stories)])


def mjml(stories):
    story = (
        '<mj-image src="{0}" alt="{1}"/><mj-text><h2>{1}</h2><p>{2}</p></mj-text>'
        '<mj-button href="{3}">Read the story</mj-button>'
    )
    inside = f"<mj-text>{GREETING}</mj-text>" + "".join(story.format(*each) for each in stories)
    return (
        f"<mjml><mj-body><mj-section><mj-column>{inside}</mj-column></mj-section></mj-body></mjml>"
    )


def conditions(_):
    """Six that are independent and a loop of one to six rows, which makes 384 shapes."""
    rows = "".join(
        f'{{% if likes_{n} %}}<tr><td class="offer">More on {topic}.</td></tr>{{% endif %}}'
        for n, topic in enumerate(["boats", "food", "music", "sport", "books"], 1)
    )
    loop = (
        '{% for town in towns.split() %}<tr><td class="offer">'
        '<a href="https://news.example.com/in/{{ town }}">{{ town }}</a></td></tr>{% endfor %}'
    )
    return STORY.sub(lambda _: rows + loop, NEWSLETTER, count=1)


def _import_varied_readers(bench):
    path = bench.path / "readers.csv"
    with path.open("w", encoding="utf-8") as file:
        file.write(
            f"email,first_name,city,plan,towns,{','.join(f'likes_{n + 1}' for n in range(5))}\n"
        )
        for n in range(COUNT):
            towns = " ".join(f"Town{(n + at) % 997}" for at in range(1 + n // 64 % 6))
            likes = ",".join("x" * (n >> bit & 1) for bit in range(1, 6))
            plan = "free" if n % 2 else "paid"
            file.write(f"reader{n}@example.org,Zoë{n},Porthaven,{plan},{towns},{likes}\n")
    bench.run("init")
    bench.run("recipients", "import", path, "--list", "readers")


def _add(bench, name, file, source, more=""):
    """Returns the size of a mail."""
    bench.add(name, source, more, file)
    mail = bench.run("campaign", "preview", name, "--as", "reader170@example.org").output
    return len(mail.replace("\n", "\r\n"))


def bodies():
    with fresh_bench() as bench:
        _import_varied_readers(bench)

        def sent(name):
            bench.run("campaign", "schedule", name)
            return bench.send(COUNT)

        def row(name, size):
            timing = sent(name)
            return (
                f"{COUNT / timing.seconds:,.0f} mails/s of {size / 1000:.0f} KB, "
                f"{(plain or timing).seconds / timing.seconds:.0%} of plain, "
                f"peak {timing.peak_mb:.0f} MB"
            ), timing

        plain = None
        plain_size = _add(bench, "plain", "b.html", NEWSLETTER)
        words, plain = row("plain", plain_size)
        yield "plain HTML", words
        for write, file in [(markdown, "b.md"), (mjml, "b.mjml"), (conditions, "b.html")]:
            name = write.__name__
            one, all_ = (_add(bench, name, file, write(some)) for some in (STORIES[:1], STORIES))
            per_story = (all_ - one) / (len(STORIES) - 1)
            count = 1 + round((plain_size - one) / per_story) if per_story else 0
            yield name, row(name, _add(bench, name, file, write((STORIES * 3)[:count])))[0]
        (bench.path / "attached").mkdir()
        (bench.path / "attached/a.pdf").write_bytes(os.urandom(200_000))
        size = _add(bench, "attached", "b.html", NEWSLETTER, 'attachments = ["a.pdf"]')
        yield "a 200 KB attachment", row("attached", size)[0]


def check():
    with fresh_bench() as bench:
        bench.import_readers(1_000_000)
        bench.add()
        checked = bench.run("campaign", "check", "weekly")
        bench.run("campaign", "schedule", "weekly")
        yield (
            "1,000,000 recipients",
            f"{checked.seconds:.1f} s, peak {checked.peak_mb:.0f} MB; "
            f"sending takes {bench.send(1_000_000).seconds:.1f} s",
        )


BENCHMARKS = [bodies, check]
