"""A private Postfix on loopback that demands STARTTLS and AUTH, and can deliver to one Maildir only.

It has no SMTP client and looks up no name, so nothing can leave it. It accepts every recipient
and refuses afterwards, as a relay does, so that failures come back as its own bounces.
"""

import shutil
import subprocess
from contextlib import contextmanager

from tests.harness.dovecot import is_listening, open_folder, require_root
from tests.harness.driver import free_port, wait_until
from tests.harness.programs import program

RETURN_PATH = "bounces@example.com"
LIVING = "ada@example.org"
"""The one reader who has a mailbox. Every other domain refuses the relay by policy."""

_MAIN = f"""
compatibility_level = 3.6
queue_directory = {{folder}}/queue
data_directory = {{folder}}/data
maillog_file = {{folder}}/postfix.log
maillog_file_prefixes = {{folder}}
myhostname = relay.example.com
mydestination =
mynetworks =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
alias_maps =
recipient_delimiter = +
default_transport = error:5.7.1 This network is on a block list
relay_transport = $default_transport
local_transport = $default_transport
virtual_mailbox_domains = example.com, example.org
virtual_mailbox_base = {{dovecot.folder}}/mail
virtual_mailbox_maps = inline:{{{{ {RETURN_PATH}=Maildir/, {LIVING}=Reader/ }}}}
virtual_uid_maps = static:{{dovecot.owner.pw_uid}}
virtual_gid_maps = static:{{dovecot.owner.pw_gid}}
smtpd_peername_lookup = no
smtpd_reject_unlisted_recipient = no
smtpd_relay_restrictions = permit_sasl_authenticated, reject
smtpd_tls_security_level = encrypt
smtpd_tls_chain_files = {{dovecot.folder}}/certificate.pem
smtpd_sasl_auth_enable = yes
smtpd_sasl_type = dovecot
smtpd_sasl_path = {{dovecot.folder}}/auth
"""

_MASTER = """
127.0.0.1:{port} inet n - n - - smtpd
cleanup  unix       n - n -    0 cleanup
qmgr     unix       n - n 300  1 qmgr
tlsmgr   unix       - - n 1000 1 tlsmgr
rewrite  unix       - - n -    - trivial-rewrite
bounce   unix       - - n -    0 bounce
defer    unix       - - n -    0 bounce
trace    unix       - - n -    0 bounce
proxymap unix       - - n -    - proxymap
error    unix       - - n -    - error
retry    unix       - - n -    - error
virtual  unix       - n n -    - virtual
anvil    unix       - - n -    1 anvil
postlog  unix-dgram n - n -    1 postlogd
"""


@contextmanager
def running_postfix(dovecot):
    """Yields its port and its log. It shares the Dovecot's certificate, login and Maildir."""
    postfix = program("postfix")
    require_root("Postfix")
    with open_folder() as folder:
        port, config, log = free_port(), folder / "config", folder / "postfix.log"
        for name in ["config", "queue", "data"]:
            (folder / name).mkdir()
        shutil.chown(folder / "data", "postfix")
        (config / "main.cf").write_text(_MAIN.format(folder=folder, dovecot=dovecot))
        (config / "master.cf").write_text(_MASTER.format(port=port))
        command = [postfix, "-c", config]
        with subprocess.Popen([*command, "start-fg"], start_new_session=True) as server:
            try:
                wait_until(lambda: is_listening(server, port, log))
                yield port, log
            finally:
                subprocess.run([*command, "stop"], check=False)
