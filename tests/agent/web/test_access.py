"""Who is let in: the token, other sites, host names, the home network and a reverse proxy."""

import http.client
import re
import socket
import ssl
from pathlib import Path

import httpx
import pytest
from fastapi.routing import iter_route_contexts

from agent.doctor import examine
from agent.folder import DataFolder
from agent.settings import Web
from agent.web import access, files
from agent.web.app import MAX_BODY_BYTES, create_app
from agent.web.enrolling import MAX_UPLOAD_BYTES
from streams.errors import UserError
from tests.helpers.commands import Background, until
from tests.helpers.programs import require
from tests.helpers.rtsp import free_port
from tests.helpers.sites import Client

DOCS = (Path(__file__).parents[3] / "docs/dashboard.md").read_text(encoding="utf-8")


def documented(language, word):
    """The example in the docs that holds this word."""
    return next(text for text in re.findall(rf"(?s)```{language}\n(.*?)```", DOCS) if word in text)


@pytest.fixture
def visitor(running):
    with httpx.Client(base_url=running.url, trust_env=False, timeout=60) as client:
        yield client


def test_every_route_but_two_refuses_a_request_without_the_token(running, visitor):
    routes = {
        (route.path, method) for route in iter_route_contexts(create_app(None).routes) for method in route.methods or ()
    }
    served = {
        (path, method.upper()) for path, methods in running.read("openapi.json")["paths"].items() for method in methods
    }
    assert len(served) > 25
    assert served <= routes
    routes |= {(f"/{files.ADDRESS}/{file.relative_to(files.FOLDER)}", "GET") for file in files.FOLDER.rglob("*.*")}
    cookie = running.post("login", json={"token": running.token}).headers["set-cookie"].partition("=")[0]
    running.cookies.clear()
    wrong = running.token[:-1]
    for headers in ({}, {"authorization": f"Bearer {wrong}"}, {"authorization": "Bearer"}, {"cookie": f"{cookie}=0"}):
        let_in = {
            (path, method)
            for path, method in routes
            if visitor.request(method, re.sub(r"{\w+}", "1", path), headers=headers, json={"token": wrong}).status_code
            != 401
        }
        assert let_in == {("/healthz", "GET"), ("/login", "GET")}
    assert visitor.get("healthz").json() == {"status": "ok"}
    assert visitor.get("api/people", params={"token": running.token}).status_code == 401


def test_the_token_is_private_and_signs_a_browser_in_and_out(running, visitor):
    assert access.token_file(running.folder).stat().st_mode & 0o077 == 0
    assert running.url in running.daemon.stderr
    assert running.token not in running.daemon.stderr
    assert running.doorward("dashboard").stdout.strip() == f"{running.url}login#token={running.token}"
    cookie = visitor.post("login", json={"token": f" {running.token}\n"}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert running.token not in cookie
    assert visitor.get("api/people").headers["cache-control"] == "no-store"
    assert visitor.get("api/people").json() == []
    visitor.post("logout")
    assert visitor.get("api/people").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "rebound.example"}, 400),
        ({"host": "localhost.rebound.example:8710"}, 400),
        ({"host": "192.168.1.5"}, 400),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
    ],
)
def test_other_sites_and_foreign_hosts_are_refused_even_with_the_token(running, headers, status):
    assert running.get("api/people", headers=headers).status_code == status
    assert running.delete("api/people/nobody", headers=headers).status_code == (404 if status == 200 else status)


def test_a_link_from_another_site_opens_the_page_but_a_frame_does_not(running):
    statuses = [
        running.get("", headers={"sec-fetch-site": "cross-site", "sec-fetch-dest": place}).status_code
        for place in ("document", "iframe")
    ]
    assert statuses == [200, 403]


@pytest.mark.parametrize(("path", "limit"), [("/api/enrolments", MAX_UPLOAD_BYTES), ("/login", MAX_BODY_BYTES)])
def test_too_large_a_body_is_refused_before_it_is_sent(running, path, limit):
    connection = http.client.HTTPConnection(running.base_url.host, running.base_url.port, timeout=60)
    headers = {"content-length": str(limit + 1), "content-type": "multipart/form-data; boundary=x"}
    connection.request("POST", path, headers=headers | {"authorization": f"Bearer {running.token}"})
    assert connection.getresponse().status == 413
    connection.close()


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(running):
    pieces = (b" " * 1024 for _ in range(MAX_BODY_BYTES // 1024 + 1))
    assert running.post("login", content=pieces, headers={"content-type": "application/json"}).status_code == 413


def test_one_setting_serves_the_home_network_over_tls(doorward):
    doorward.configure(documented("toml", "0.0.0.0"))
    doorward.daemon()
    folder, dashboard = DataFolder(doorward.data_folder), doorward.status()["dashboard"]
    assert dashboard["url"] == f"https://{socket.gethostname()}:{dashboard['port']}/"
    trust = ssl.create_default_context(cafile=folder.path / "web/certificate.pem")
    name = f"{socket.gethostname().partition('.')[0]}.local"
    # The default settings do not listen on this second loopback address.
    with httpx.Client(
        base_url=f"https://127.0.0.2:{dashboard['port']}", verify=trust, trust_env=False, timeout=60
    ) as phone:

        def ask(method, path, host=name, **options):
            return phone.request(method, path, headers={"host": host}, extensions={"sni_hostname": name}, **options)

        assert ask("GET", "api/people").status_code == 401
        phone.auth = lambda request: (
            request.headers.update({"authorization": f"Bearer {access.token(folder)}"}) or request
        )
        assert "Secure" in ask("POST", "login", json={"token": access.token(folder)}).headers["set-cookie"]
        hosts = (name, "192.168.1.5:8710", "rebound.example")
        assert [ask("GET", "api/people", host).status_code for host in hosts] == [200, 200, 400]
        with pytest.raises(httpx.TransportError):
            phone.get(f"http://127.0.0.2:{dashboard['port']}/healthz")


def test_by_default_it_listens_on_loopback_alone(running):
    assert (Web().host, Web().port) == ("127.0.0.1", 8710)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", running.base_url.port))


def test_the_documented_reverse_proxy_serves_it_under_a_path(doorward, tmp_path):
    nginx, port = require("nginx"), free_port()
    doorward.configure(documented("toml", "url ="))
    doorward.daemon()
    location = documented("nginx", "location").replace("8710", str(doorward.status()["dashboard"]["port"]))
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; events {}"
        f"http {{ access_log off; {scratch} server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    doorward.callback(Background([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"], tmp_path).stop)
    until((tmp_path / "pid").exists)
    with Client(doorward) as browser:
        assert browser.url == "https://home.example.org/doorward/"
        browser.base_url = f"http://127.0.0.1:{port}/doorward/"
        browser.headers.update({"host": "home.example.org", "origin": "https://home.example.org"})
        assert "Secure" in browser.post("login", json={"token": browser.token}).headers["set-cookie"]
        assert browser.get(f"{files.ADDRESS}/js/main.js").headers["content-type"].startswith("text/javascript")
        with browser.follow("api/events") as messages:
            assert next(messages)["id"] == "0"  # so the proxy holds no stream back
        assert browser.get("api/people", headers={"origin": "https://other.example"}).status_code == 403


def test_a_short_token_and_a_wrong_certificate_are_refused_with_the_cure(data_folder, tmp_path):
    folder = DataFolder(data_folder)
    folder.create()
    access.token(folder)
    access.token_file(folder).write_text("1234\n")
    with pytest.raises(UserError, match="remove it to get a new token"):
        access.token(folder)
    (tmp_path / "wrong.pem").write_text("not a certificate")
    (tmp_path / "config.toml").write_text('[web]\ncertificate = "wrong.pem"')
    found = {each.check: each for each in examine(folder, tmp_path / "config.toml")}["settings"]
    assert (found.state, "PEM pair" in found.detail) == ("failed", True)
