"""A real Dovecot on loopback, and the mail that tests put into it."""

import grp
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from email.message import EmailMessage
from email.utils import make_msgid
from pathlib import Path

import trustme
from imapclient import IMAPClient

PASSWORD = 'planted "pässword" 7f3a9c'
CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
listen = 127.0.0.1
protocols = imap
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
first_valid_gid = 0
mail_location = maildir:~/mail:LAYOUT=fs
mail_fsync = never
ssl = {ssl}
ssl_cert = <{root}/server.pem
ssl_key = <{root}/server.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
auth_verbose = yes
{more}
passdb {{
  driver = static
  mechanisms = plain
  args = password={{PLAIN.HEX}}{password} nodelay=y
}}
passdb {{
  driver = static
  mechanisms = plain
  args = password=ascii-only nodelay=y
}}
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {root}/oauth2.conf
  default_fields = nodelay=y
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={root}/homes/%u allow_all_users=yes
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot:
    """Takes any user name, so that each test has a mailbox of its own."""

    def __init__(self, program, introspection_url="http://127.0.0.1/unused", *, tls=True, more=""):
        # Not pytest's folder: that is closed to other users, and too deep for a socket's name.
        self.root = Path(tempfile.mkdtemp(prefix="imap-"))
        self.root.chmod(0o755)
        owner = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        (self.root / "homes").mkdir()
        os.chown(self.root / "homes", owner.pw_uid, owner.pw_gid)
        authority = trustme.CA()
        self.ca = authority.cert_pem.bytes().decode()
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.root / "server.pem")
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            self.port, self.tls_port = one.getsockname()[1], other.getsockname()[1] if tls else 0
        oauth2 = f"introspection_mode = post\nintrospection_url = {introspection_url}\nusername_attribute = username\n"
        (self.root / "oauth2.conf").write_text(oauth2 + "active_attribute = active\nactive_value = true\n")
        settings = {"user": owner.pw_name, "group": grp.getgrgid(owner.pw_gid).gr_name, "uid": owner.pw_uid}
        settings |= {"gid": owner.pw_gid, "ssl": "yes" if tls else "no", "password": PASSWORD.encode().hex()}
        (self.root / "conf").write_text(CONFIG.format(**settings, **vars(self), more=more))
        self._process = subprocess.Popen([program, "-F", "-c", self.root / "conf"])

    def __enter__(self):
        for _ in range(1000):
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 10) as probe:
                if probe.recv(4) == b"* OK":
                    return self
            if self._process.poll() is not None:
                break
            time.sleep(0.01)
        log = self.log
        self.__exit__()
        raise AssertionError(f"Dovecot did not start: {log}")

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.root, ignore_errors=True)

    @property
    def log(self):
        return (self.root / "log").read_text() if (self.root / "log").exists() else ""

    @contextmanager
    def client(self, user):
        with IMAPClient("127.0.0.1", self.port, ssl=False, timeout=20) as client:
            client._imap.debug = 0
            client.plain_login(user, PASSWORD)
            yield client


class Relay:
    """Passes a cleartext connection on. `meddle` may change what the server sends, or cut the line with None."""

    def __init__(self, port):
        self._listener, self._target = socket.create_server(("127.0.0.1", 0)), port
        self.port, self.sent, self.meddle = self._listener.getsockname()[1], [], lambda data: data

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, client):
        with ExitStack() as stack:
            server = stack.enter_context(socket.create_connection(("127.0.0.1", self._target)))
            stack.enter_context(client)
            upward = (client, server, lambda data: self.sent.append(data) or data)
            threading.Thread(target=self._pump, args=upward, daemon=True).start()
            self._pump(server, client, lambda data: self.meddle(data))

    @staticmethod
    def _pump(source, sink, change):
        with suppress(OSError):
            while (data := source.recv(65536)) and (data := change(data)):
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


def mail(files=None, *, sender="Port <reports@port.example>", subject="Depths", text="Attached.", html=None, **options):
    message = EmailMessage()
    message["From"], message["Subject"] = sender, subject
    message["Date"], message["Message-ID"] = "Wed, 01 Jul 2026 06:00:00 +0100", make_msgid(domain="port.example")
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, content in (files or {}).items():
        body = content.encode() if isinstance(content, str) else content
        message.add_attachment(body, "text", "csv", filename=name, **options)
    return message
