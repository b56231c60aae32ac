"""webfetch, the address guard and the resolver, each in a network namespace."""
import gzip
import itertools
import os
import re

import pytest

from harness import call, say
from harness.net import OTHER, PRIVATE, PUBLIC, PUBLIC6, certificate, page, redirect
from harness.net import net_fixture  # noqa: F401
from harness.workspace import wait_until


def fetch(url, **more):
    return call("webfetch", url=url, **more)


def test_pages_become_text(ws, net):
    html = "<meta charset=koi8-r><h1>Да</h1><script>no</script><a href=b>next</a><p hidden>no"
    net.routes["/a"] = page(gzip.compress(html.encode("koi8-r")), Content_Type="text/html",
                            Content_Encoding="gzip")
    net.routes["/j"] = page('{"a":  "<b>"}', Content_Type="application/json")
    net.routes["/p"] = page(b"\x89PNG", Content_Type="image/png")
    net.trust()
    ws.configure("permit fetch *.site.test", "permit fetch listed.test")
    text, data, image, missing, unknown = ws.task(
        fetch("https://WWW.site.test./a#top"), fetch("http://listed.test/j"),
        fetch("http://listed.test/p"), fetch("http://listed.test/gone"),
        fetch("http://nowhere.site.test/"))
    assert text.strip() == "# Да\n\n[next](https://www.site.test/b)"
    assert data == '{"a":  "<b>"}'
    assert "not text" in image and "image/png" in image
    assert "HTTP 404" in missing and "no such page" in missing
    assert "no such host" in unknown
    assert "listed.test" not in net.queries
    assert "external" in ws.results()[0].partition("\n")[0] and ws.log("taint")


def test_tls_is_verified(ws, net):
    net.names["wrong.test"] = [PUBLIC]
    ws.configure("permit fetch *")
    [untrusted] = ws.task(fetch("https://site.test/"))
    net.trust()
    [misnamed] = ws.task(fetch("https://wrong.test/"))
    assert "certificate" in untrusted and "ca-file" in untrusted
    assert "certificate" in misnamed and "wrong.test" in misnamed
    assert len(net.connections) == 2 and net.requests == []


def test_long_page_is_read_in_parts(ws, net):
    def next_part(request):
        offset = re.search(r"with offset (\d+)", request["messages"][-1]["content"])[1]
        return fetch("http://site.test/long", offset=int(offset))

    text = "".join(f"line {number} é\n" for number in range(6000))
    net.routes["/long"] = page(text)
    ws.configure("permit fetch site.test")
    *parts, past = ws.task(fetch("http://site.test/long"), next_part, next_part,
                           fetch("http://site.test/long", offset=999999))
    assert "".join(part.partition("\n[Bytes")[0] for part in parts).strip() == text.strip()
    assert "past the end" in past
    assert len(net.requests) == 1


def test_hostile_pages_do_not_end_the_session(ws, net):
    def endless(handler):
        handler.begin(Connection="close")
        while True:
            handler.wfile.write(b"again\n" * 10000)

    def cut(handler):
        handler.begin(Content_Length=100)
        handler.close_connection = True

    net.routes.update({
        "/bomb": page(gzip.compress(b"x" * (64 << 20), 1), Content_Encoding="gzip"),
        "/endless": endless, "/cut": cut, "/loop": redirect("/loop"), "/ok": page("fine"),
        "/trip": page("<table><svg><desc><![CDATA[a]]>b", Content_Type="text/html")})
    ws.configure("permit fetch site.test")
    bomb, endless, cut, loop, _, ok = ws.task(*(
        fetch(f"http://site.test/{path}") for path in "bomb endless cut loop trip ok".split()))
    assert "larger than 2 MiB" in bomb and "larger than 2 MiB" in endless
    assert "cannot fetch" in cut and "redirects" in loop and ok == "fine"


def test_cancel_stops_a_stalled_fetch(ws, net):
    net.routes.update({"/stall": lambda handler: handler.rfile.read(1), "/ok": page("fine")})
    ws.configure("permit fetch site.test")
    ws.script(fetch("http://site.test/stall"), fetch("http://site.test/ok"), say("finished"))
    terminal = ws.terminal("-m", "contained")
    terminal.prompt()
    terminal.enter("go")
    wait_until(lambda: net.requests)
    terminal.send("\x03")
    terminal.prompt()
    terminal.enter("again")
    terminal.expect("finished")
    assert "cancelled" in ws.results()[0].lower() and ws.results(wrapped=False)[1] == "fine"


def test_no_egress_nothing_is_resolved_before_it_is_permitted(ws, net):
    ws.configure("permit fetch site.test")
    results = ws.task(*map(fetch, [
        "http://data.other.test/", "http://site.test.other.test/", "http://xsite.test/",
        "http://data.site.test/", "http://site.test:8080/", "http://site.test@other.test/",
        "http://other.test#site.test", f"http://{OTHER}/"]), status=4)
    assert "permit fetch data.other.test" in results[0]
    assert net.queries == [] and net.connections == []


def test_no_egress_addresses_that_are_not_public(ws, net):
    names = {"private.test": [PRIVATE], "loop.test": ["127.0.0.1"], "zero.test": ["0.0.0.0"],
             "six.test": ["::1"], "mapped.test": [f"::ffff:{PRIVATE}"],
             "nat64.test": [f"64:ff9b::{PRIVATE}"]}
    net.names.update(names)
    ws.configure("permit fetch *", "permit fetch private.test")
    literals = ["localhost", "a.localhost", "127.1", "0x7f000001", "2130706433", "012.0.0.1", "0",
                "[::1]", "[::ffff:a00:1]", "[64:ff9b::a00:1]"]
    results = ws.task(*(fetch(f"http://{host}/") for host in [*names, *literals]),
                      mode="dangerouslySkipPermissions")
    assert [result for result in results if "public" not in result] == []
    assert set(net.queries) == set(names) and net.connections == []


def test_exact_permit_lifts_the_guard(ws, net):
    net.names["private.test"] = [PRIVATE]
    net.routes["/"] = page("inside")
    ws.configure("permit fetch private.test:8080", "permit fetch localhost:8080")
    assert ws.task(fetch("http://private.test:8080/"),
                   fetch("http://localhost:8080/")) == ["inside"] * 2
    assert net.connections == [(PRIVATE, 8080), ("127.0.0.1", 8080)]


def test_no_egress_rebinding(ws, net):
    answers = itertools.chain([[PUBLIC], [PRIVATE], [PRIVATE, PUBLIC]], itertools.repeat([PRIVATE]))
    net.names["site.test"] = lambda: next(answers)
    net.routes["/"] = page("public")
    ws.configure("permit fetch site.test")
    first, second, mixed = ws.task(*(fetch(f"http://site.test/?{n}") for n in range(3)))
    assert first == mixed == "public" and PRIVATE in second
    assert net.connections == [(PUBLIC, 80)] * 2


def test_no_egress_each_redirect_is_a_new_decision(ws, net):
    net.names["in.site.test"] = [PRIVATE]
    targets = ["https://www.site.test/end", "http://other.test/", "http://in.site.test/",
               "http://0x7f.1/", "file:///etc/hosts"]
    net.routes.update({f"/{n}": redirect(to) for n, to in enumerate(targets)})
    net.routes["/end"] = page("arrived")
    net.trust()
    ws.configure("permit fetch site.test", "permit fetch *.site.test")
    good, other, private, loopback, file = ws.task(
        *(fetch(f"http://site.test/{n}") for n in range(len(targets))), status=4)
    assert "arrived" in good and "other.test" in other and "bad URL" in file
    assert "public" in private and "public" in loopback
    assert {address for address, _ in net.connections} == {PUBLIC}
    assert "other.test" not in net.queries


def test_other_addresses_are_tried(ws, net):
    if not net.has_ipv6:
        pytest.skip("no IPv6")
    net.names.update({"site.test": [OTHER, PUBLIC6, PUBLIC], "six.test": [PUBLIC6]})
    net.listen(PUBLIC, 81, lambda connection: net.speak(connection, 81))
    net.routes["/"] = page("reached")
    ws.configure("permit fetch *:*")
    third, six, closed = ws.task(fetch("http://site.test:81/"), fetch("http://six.test/"),
                                 fetch("http://site.test:82/"))
    assert third == six == "reached" and "Connection refused" in closed


def test_long_answer_of_the_name_server(ws, net):
    net.names["site.test"] = [PUBLIC] * 60
    net.routes["/"] = page("reached")
    ws.configure("permit fetch site.test")
    assert ws.task(fetch("http://site.test/")) == ["reached"]


@pytest.mark.parametrize("layout", ["file", "link"])
def test_resolv_conf_may_be_replaced(ws, net, layout):
    """A new file is followed in a network manager's folder; elsewhere the old one stays good."""
    def replace(request):
        net.run(f"echo nameserver 127.0.0.3 >{target}.new; mv {target}.new {target}")
        return fetch("http://www.site.test/")

    target = {"file": "/etc/resolv.conf", "link": "/run/systemd/resolve/stub-resolv.conf"}[layout]
    net.run(f"""cd {net.etc}; mkdir whole; cp /etc/passwd /etc/group /etc/ld.so.cache whole
        mount --bind whole /etc; mount -t tmpfs none /run; mkdir -p /run/systemd/resolve
        echo nameserver 127.0.0.2 >{target}
        test -e /etc/resolv.conf || ln -s {target} /etc/resolv.conf""")
    old, new = net.serve_names("127.0.0.2"), net.serve_names("127.0.0.3")
    net.routes["/"] = page("reached")
    ws.configure("permit fetch site.test", "permit fetch *.site.test")
    before, after, unknown = ws.task(fetch("http://site.test/"), replace,
                                     fetch("http://nowhere.site.test/"))
    assert before == after == "reached"
    assert ("has been replaced" in unknown) == (layout == "file")
    assert "site.test" in old and "www.site.test" in (new if layout == "link" else old)


def test_the_systems_certificates_are_trusted_by_default(ws, net):
    bundle = "/etc/ssl/certs/ca-certificates.crt"
    if not os.path.exists("/etc/debian_version"):
        pytest.skip(f"libcurl may not use {bundle} here")
    net.run(f"mount --bind {certificate()}/cert.pem {bundle}")
    net.routes["/"] = page("trusted")
    ws.configure("permit fetch site.test")
    assert ws.task(fetch("https://site.test/"), fetch("https://site.test/")) == ["trusted"] * 2


def test_libcurl_is_loaded_only_for_a_fetch_and_then_confined(ws, net):
    def filters():
        status = open(f"/proc/{pid}/status").read()
        assert "NoNewPrivs:\t1" in status and "CapEff:\t0000000000000000" in status
        return int(status.partition("Seccomp_filters:")[2].split()[0])

    net.routes["/"] = page("got it")
    ws.configure("permit fetch site.test")
    ws.script(call("webfetch", url="http://site.test/"), say("fetched"))
    terminal = ws.terminal()
    terminal.prompt()
    pid = ws.children(terminal.process)["agentd-web"]
    wait_until(lambda: "Seccomp:\t2" in open(f"/proc/{pid}/status").read())
    waiting = filters()
    if os.geteuid() == 0:
        assert "libcurl" not in open(f"/proc/{pid}/maps").read()
    terminal.enter("go")
    terminal.expect("fetched")
    assert "got it" in ws.results()[0] and filters() == waiting + 1
    assert ws.children(terminal.process)["agentd-web"] == pid
