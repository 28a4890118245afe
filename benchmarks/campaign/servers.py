"""Ways in which a server fails to deliver a body. Each takes the visit, the body, and a place in mid-line."""

import socket
import struct
import time
import zlib

# The command's DOWNLOAD_TIMEOUT. Those that stall or drip go on until it hangs up.
TIMEOUT = 0.4


def _begin(visit, headers):
    lines = ["HTTP/1.1 200 OK", "Content-Type: text/csv", "Connection: close", *headers, "", ""]
    visit.wfile.write("\r\n".join(lines).encode())


def stalls_at_once(visit, body, cut):
    visit.rfile.read(1)


def stalls_in_the_body(visit, body, cut):
    _begin(visit, [f"Content-Length: {len(body)}"])
    visit.wfile.write(body[:cut])
    visit.rfile.read(1)


def drips(visit, body, cut):
    _begin(visit, [])
    for at in range(len(body)):
        visit.wfile.write(body[at : at + 1])
        time.sleep(TIMEOUT / 8)


def drips_headers(visit, body, cut):
    visit.wfile.write(b"HTTP/1.1 200 OK\r\nX-Wait: ")
    while visit.wfile.write(b"."):
        time.sleep(TIMEOUT / 8)


def cuts_with_a_length(visit, body, cut):
    _begin(visit, [f"Content-Length: {len(body)}"])
    visit.wfile.write(_whole_lines(body, cut))


def cuts_between_chunks(visit, body, cut):
    _begin(visit, ["Transfer-Encoding: chunked"])
    visit.wfile.write(b"%x\r\n%s\r\n" % (len(sent := _whole_lines(body, cut)), sent))


def cuts_without_a_length(visit, body, cut):
    """In mid-line. A clean end just after a line is what a shorter file looks like, so nobody could tell."""
    _begin(visit, [])
    visit.wfile.write(body[:cut].rstrip(b"\n"))


def cuts_gzip_without_a_length(visit, body, cut):
    _begin(visit, ["Content-Encoding: gzip"])
    packer = zlib.compressobj(wbits=31)
    visit.wfile.write(packer.compress(_whole_lines(body, cut)) + packer.flush(zlib.Z_FULL_FLUSH))


def resets_without_a_length(visit, body, cut):
    _begin(visit, [])
    visit.wfile.write(_whole_lines(body, cut))
    visit.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    socket.close(visit.connection.detach())


def redirects_to_itself(visit, body, cut):
    visit.reply("", 302, {"Location": visit.path})


def redirects_for_ever(visit, body, cut):
    visit.reply("", 307, {"Location": f"?hop={int(visit.query.get('hop', 0)) + 1}"})


def _whole_lines(body, cut):
    return body[: body.rindex(b"\n", 0, cut) + 1]


MANNERS = (
    *(stalls_at_once, stalls_in_the_body, drips, drips_headers),
    *(cuts_with_a_length, cuts_between_chunks, cuts_without_a_length, cuts_gzip_without_a_length),
    *(resets_without_a_length, redirects_to_itself, redirects_for_ever),
)
