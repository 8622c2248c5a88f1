import pytest

from postroom.settings import load_settings

RELAY = '[relays.main]\nhost = "smtp.example.com"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            RELAY + "conections = 3",
            '"relays.main.conections" is not a known key. Did you mean "conn',
        ),
        (RELAY + 'port = "high"', '"relays.main.port": Input should be a valid integer'),
        (RELAY + 'username = "a"\npassword = "hunter2"\nsecurity = "none"', "in the clear"),
        (RELAY + 'password = "hunter2"', "username and password go together"),
        ('database_url = "postgres//a:hunter2@b"', '"database_url": give a URL'),
        ('public_url = "news.example.com"', '"public_url": give an address'),
        ("[queue]\nmax_attempts = 0", '"queue.max_attempts"'),
        ('[alerts]\nwebhook_url = "https://example.com:99999/hunter2"', '"alerts.webhook_url"'),
        ("[relays", "line 1"),
    ],
)
def test_a_bad_setting_is_named_and_no_password_shown(bare, text, words):
    bare.write("home/postroom.toml", text + "\n")
    message = bare.refusal("campaign", "list")
    assert words in message and "hunter2" not in message


def test_variables_override_the_file(bare, monkeypatch):
    bare.write("home/postroom.toml", RELAY + 'username = "a"\nport = 25')
    monkeypatch.setenv("POSTROOM_RELAYS__MAIN__PASSWORD", "007")
    monkeypatch.setenv("POSTROOM_RELAYS__MAIN__PORT", "2525")
    relay = load_settings(bare.home).relays["main"]
    assert (relay.port, relay.password.get_secret_value()) == (2525, "007")
    assert relay.chosen_security == "starttls"


@pytest.mark.parametrize(
    ("proxies", "rates", "count"),
    [("172.16.0.0/12", "14/second", 1), ('["10.0.0.0/8", "::1"]', '["14/second", "500/day"]', 2)],
)
def test_a_variable_holds_one_value_or_a_json_list(bare, monkeypatch, proxies, rates, count):
    bare.write("home/postroom.toml", RELAY)
    monkeypatch.setenv("POSTROOM_WEB__TRUSTED_PROXIES", proxies)
    monkeypatch.setenv("POSTROOM_RELAYS__MAIN__RATE", rates)
    settings = load_settings(bare.home)
    assert len(settings.web.trusted_proxies) == len(settings.relays["main"].rate) == count


def test_a_bad_list_in_a_variable_is_named(bare, monkeypatch):
    monkeypatch.setenv("POSTROOM_QUEUE__WAITS_MINUTES", "1, 5")
    assert "queue.waits_minutes" in bare.refusal("campaign", "list")


def test_a_mistyped_variable_is_refused(bare, monkeypatch):
    monkeypatch.setenv("POSTROOM_DATABSE_URL", "postgresql:///a")
    assert 'Did you mean "POSTROOM_DATABASE_URL"?' in bare.refusal("campaign", "list")


@pytest.mark.parametrize("command", ["mass-mailing", "retry-failed"])
def test_sending_with_no_relay_names_the_home(bare, command):
    assert str(bare.home) in bare.refusal(command)


def test_a_database_that_is_down_is_status_1(bare):
    bare.configure(database_url=f"postgresql://a:hunter2@/b?host={bare.path}")
    message = bare.run("campaign", "list", status=1).stderr
    assert message.startswith("The database is not available") and "hunter2" not in message
