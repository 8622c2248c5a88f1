import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from delivery.smtp.dialogue import MAX_REPLY_BYTES, Dialogue, Envelope, Refusal, Stage

ENVELOPE = Envelope("news@example.com", "ada@example.org")
COMMANDS = [b"MAIL FROM:<news@example.com>\r\n", b"RCPT TO:<ada@example.org>\r\n", b"DATA\r\n"]


def begun(*, pipelining=True):
    dialogue = Dialogue(pipelining=pipelining)
    dialogue.begin(ENVELOPE)
    return dialogue


def test_in_lock_step_each_command_waits_for_its_reply():
    dialogue = Dialogue(pipelining=False)
    sent = [dialogue.begin(ENVELOPE), *(dialogue.receive(b"250 OK\r\n") for _ in range(2))]
    assert sent == COMMANDS


def test_a_pipeline_is_answered_with_its_first_refusal_and_then_reset():
    dialogue = begun()
    dialogue.receive(b"250 OK\r\n550 No such user\r\n554 No recipients\r\n")
    assert list(dialogue.answers) == [Refusal(Stage.RCPT, 550, "550 No such user")]
    assert dialogue.begin(ENVELOPE) == b"RSET\r\n" + b"".join(COMMANDS)


@pytest.mark.parametrize(
    "data", [b"250-more\r\n" * MAX_REPLY_BYTES, b"2" * 2 * MAX_REPLY_BYTES], ids=["lines", "line"]
)
def test_an_endless_reply_ends_the_dialogue(data):
    dialogue = begun()
    dialogue.receive(data)
    assert dialogue.broken == "The relay's reply is too long"


LINES = st.sampled_from(
    [b"250 OK", b"250-more", b"354 Go", b"450 Later", b"550 No", b"421 Bye", b"250", b"", b"\xff?"]
)


@given(st.lists(LINES, max_size=8), st.integers(1, 12))
def test_an_envelope_gets_one_answer_however_the_replies_are_cut(lines, size):
    data = b"".join(line + b"\r\n" for line in lines)
    whole, cut = begun(), begun()
    whole.receive(data)
    for at in range(0, len(data), size):
        cut.receive(data[at : at + size])
    whole.lose("closed")
    cut.lose("closed")
    assert len(whole.answers) == 1 and whole.answers == cut.answers
    finals = [line[:3] for line in lines if line != b"250-more"]
    assert (whole.answers[0] is None) == (finals[:3] == [b"250", b"250", b"354"])


USUAL = [b"250 Queued", b"250 OK", b"250 OK", b"354 Go"]


@given(st.tuples(*(st.just(line) | LINES for line in USUAL)), st.lists(LINES, max_size=1))
@example(USUAL, [])
@example(USUAL, [b"421 Bye"])
def test_a_message_and_the_next_envelope_are_answered_alike_in_one_packet_or_many(lines, more):
    data = b"".join(line + b"\r\n" for line in [*lines, *more])
    whole, cut = begun(), begun()
    for dialogue, packets in [(whole, [data]), (cut, [bytes([byte]) for byte in data])]:
        dialogue.receive(b"250 OK\r\n250 OK\r\n354 Go\r\n")
        dialogue.finish()
        dialogue.begin(ENVELOPE)
        for packet in packets:
            dialogue.receive(packet)
        dialogue.lose("closed")
    assert len(whole.answers) == 3 and whole.answers == cut.answers
    assert whole.broken == cut.broken
