import socket
import ssl
from base64 import b64encode
from hashlib import sha1

import pytest
import trustme

from catalog_crawler.crawling import addresses
from catalog_crawler.crawling.browsing import relay
from tests.crawling.browsing.pages import add_page, add_rendered, numbered, paths, shell
from tests.crawling.helpers import ONE_TRY, answer, in_turn, published, refused
from tests.support import HTML, Site, Visit

JS = "text/javascript"
CORS = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}


def test_every_kind_of_request_goes_through_and_only_the_own_origin_gets_credentials(site, other, space, monkeypatch):
    monkeypatch.setenv("KEY", "k-0123456789abcdef")
    site.routes["/hop"] = answer("", 307, Location=other.serve("/1", [1], headers=CORS))
    site.routes["/2"] = lambda visit: visit.reply(visit.body)
    for n, name in ((3, "worker"), (4, "shared")):
        site.serve(f"/{n}", [n])
        tell = "postMessage" if name == "worker" else "e.ports[0].postMessage"
        work = f"fetch('/{n}').then(r => r.json()).then(ns => {tell}(ns))"
        site.serve(f"/{name}.js", work if name == "worker" else f"onconnect = e => {work}", JS)
    other.serve("/frame", "<iframe src=/inner></iframe>", HTML)
    other.serve("/inner", "<script>top.postMessage([5], '*')</script>", HTML)
    site.serve("/popup", "<script>fetch('/6').then(r => r.json()).then(ns => opener.postMessage(ns))</script>", HTML)
    site.serve("/6", [6])
    script = f"""
        onmessage = new Worker('/worker.js').onmessage = new SharedWorker('/shared.js').port.onmessage =
            event => add(...event.data);
        load('/hop'); load('/2', {{method: 'POST', body: new Blob(['[2]'])}}); open('/popup');
        load('{other.serve("/7", [7], headers=CORS)}', {{headers: {{'X-Page': 'preflight'}}}});
        (function wait() {{ if (list.children.length < 7) setTimeout(wait, 50) }})();
    """
    monkeypatch.setattr(Visit, "do_OPTIONS", Visit.do_GET, raising=False)
    transport = {"headers": {"X-Team": "ports"}, "cookies": {"id": "7"}}
    auth = {"mode": "api_key", "header": "X-Key", "secret": "env:KEY"}
    add_page(site, space, script, f"<iframe src={other.url}/frame></iframe>", transport=transport, auth=auth)
    assert sorted(published(space)) == [1, 2, 3, 4, 5, 6, 7]
    for visit in site.pages_visited:
        sent = [visit.headers[name] for name in ("X-Team", "Cookie", "X-Key")]
        assert sent == ["ports", "id=7", "k-0123456789abcdef"], visit.path
    assert other.visits[0].path == "/robots.txt"
    for visit in other.visits:
        assert not {"x-team", "cookie", "x-key"} & set(map(str.lower, visit.headers))
    assert {visit.headers["User-Agent"] for visit in site.visits + other.visits} == {"catalog-crawler/0.1"}


def test_requests_are_paced_and_retried_and_that_time_does_not_count(site, space):
    site.routes["/rows"] = in_turn(answer("", 429, Retry_After=1), lambda visit: visit.reply([int(visit.query["n"])]))
    script = "[1, 2, 3].forEach(n => load('/rows?n=' + n))"
    add_page(site, space, script, politeness={"max_rps": 4, "max_concurrency": 1}, transport={"timeout": 2})
    assert sorted(published(space)) == [1, 2, 3]
    _, rejected, after, _, last = (visit.at for visit in site.pages_visited)
    assert after - rejected >= 1
    assert last - after >= 0.4


@pytest.mark.parametrize(
    ("route", "cause"),
    [(answer("", 500), "/more answered HTTP 500"), (answer("", 302, Location="/private/rows"), "robots.txt forbids")],
)
def test_a_failed_data_request_does_not_leave_half_a_list(site, space, route, cause):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /private")
    site.routes["/more"] = route
    add_page(site, space, "add(1); load('/more')")
    diagnosis = refused(space, *ONE_TRY)
    assert cause in diagnosis
    assert "skip_requests" in diagnosis
    assert "/private/rows" not in paths(site)


def test_a_page_that_tires_of_waiting_for_its_turn_does_not_leave_half_a_list(site, space):
    site.routes["/more"] = in_turn(answer("", 429, Retry_After=1), answer([2]))
    add_page(site, space, "add(1); load('/more', {signal: AbortSignal.timeout(500)})")
    assert "gave up on" in refused(space)


def test_blocked_trackers_skipped_requests_and_second_tries_are_no_fault(site, other, space):
    space.write("policy.yaml", {"denied_domains": ["127.0.0.2"]})
    site.routes["/rows"] = in_turn(answer("", 404), answer([1]))
    script = f"""
        fetch('{other.url}/g/collect'); navigator.sendBeacon('/seen'); fetch('/api/me');
        new WebSocket('{other.url.replace("http", "ws")}/analytics');
        load('/rows').then(() => load('/rows'));
    """
    markup = f"<script src={other.url}/widget.js></script><iframe src={other.url}/chat></iframe>"
    add_page(site, space, script, markup, transport={"skip_requests": ["/api/m*"]})
    assert published(space) == [1]
    assert (paths(site), other.visits) == (["/", "/rows", "/rows"], [])


def socket_route(*, ends_properly):
    """Answers the page's one message with two of its own."""

    def talk(visit):
        key = visit.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = b64encode(sha1(key.encode()).digest())
        visit.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
        visit.wfile.write(b"Sec-WebSocket-Accept: %s\r\n\r\n" % accept)
        _, _, mask, _, _, _, asked = visit.rfile.read(7)
        visit.wfile.write(b"\x81\x01%c\x81\x018" % (asked ^ mask))
        if ends_properly:
            visit.rfile.read(1)

    return talk


def test_a_websocket_is_governed_like_any_request(site, other, space):
    script = "const s = new WebSocket('/live'); s.onopen = () => s.send('7'); s.onmessage = event => add(event.data)"
    add_page(site, space, script, transport={"headers": {"X-Team": "ports"}, "cookies": {"id": "7"}})
    site.routes["/live"] = socket_route(ends_properly=True)
    assert published(space) == [7, 8]
    assert [site.visits[-1].headers[name] for name in ("X-Team", "Cookie", "Origin")] == ["ports", "id=7", site.url]
    site.routes["/live"] = socket_route(ends_properly=False)
    assert "broke off" in refused(space)
    site.routes["/live"] = answer("", 302, Location=f"{other.url}/live")
    assert "redirected" in refused(space)
    assert not other.visits


def test_a_public_page_reaches_no_private_address_by_any_means(site, space, monkeypatch):
    for module in (addresses, relay):
        monkeypatch.setattr(module, "is_public", lambda address: str(address) == "127.0.0.1")
    with socket.create_server(("127.0.0.2", 0)) as stream, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.2", 0))
        host, stun = (f"127.0.0.2:{listener.getsockname()[1]}" for listener in (stream, datagrams))
        site.routes["/hop"] = answer("", 302, Location=f"http://{host}/rows")
        site.serve("/worker.js", f"new WebSocket('ws://{host}/')", JS)
        script = f"""
            const call = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{stun}'}}]}});
            call.createDataChannel(''); call.setLocalDescription();
            new Worker('/worker.js'); new WebSocket('ws://{host}/'); add(1); load('/hop'); setTimeout(() => {{}}, 300);
        """
        add_page(site, space, script, f"<link rel=preconnect href=http://{host}><iframe src=http://{host}/></iframe>")
        assert "private address 127.0.0.2" in refused(space)
        for listener, receive in ((stream, stream.accept), (datagrams, lambda: datagrams.recv(1))):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                receive()


def test_a_private_authority_and_a_client_certificate_serve_the_pages_requests(space):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    ca = space.write("ca.pem", authority.cert_pem.bytes())
    client = space.write("client.pem", authority.issue_cert("client.example").private_key_and_cert_chain_pem.bytes())
    secure = Site()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    with secure:
        secure.serve("/rows", [1])
        secure.serve("/1", shell("load('/rows')"), HTML)
        url, auth = secure.url.replace("http", "https"), {"mode": "mtls", "certificate": f"file:{client}"}
        add_rendered(space, url + "/{n}", discovery=numbered(1, 1), transport={"ca": f"file:{ca}"}, auth=auth)
        assert published(space) == [1]
