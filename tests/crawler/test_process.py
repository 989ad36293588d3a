"""Crawls through the real Scrapy process."""

import ssl
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from crawling import command, environment, expected, huiying_crawl, stored
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from weibo_site import COOKIE, LOGIN, TOKEN, Answer, WeiboSite, threads_from

from huiying.crawler.frontier import open_frontier
from huiying.pipeline.corpus.crawl import crawl
from huiying.pipeline.runtime.run import Run
from huiying.settings import load_settings
from huiying.storage.errors import UserError

USER = "crawl.users=1000000001"


@pytest.fixture
def stage(workspace, monkeypatch):
    def run(site, *overrides, **fields):
        return crawl(Run(workspace, load_settings([*site.overrides(), *overrides]), **fields))

    monkeypatch.setenv("WEIBO_COOKIE", f"Cookie: {COOKIE}\n")
    return run


def test_all_spiders_through_passing_failures_and_no_trace_of_the_cookie(site, workspace, stage):
    site.threads[0].text = "很长的天气" * 50
    site.fail("buildComments", Answer(body={"ok": 1}, hang_up=True), after=3, times=1)
    site.fail("buildComments", Answer(delay=3), after=6, times=1)
    site.fail("buildComments", Answer(429, COOKIE, {"Retry-After": 1}), after=9, times=1)
    lines = []
    result = stage(
        site,
        *(USER, "crawl.keywords=天气", "crawl.hot=true", f"crawl.posts={site.threads[5].id}"),
        "crawl.timeout_seconds=1",
        progress=lambda share, line: lines.append(line),
    )
    assert stored(workspace) == expected(site.threads)
    assert result.path == workspace.crawl and result.summary.startswith("45 new pairs")
    assert [row["pairs"] for row in result.tables["targets"]] == [1, 44, 0, 0]
    for cause in ("DataLoss", "Timeout", "HTTP 429); trying again in 1 s"):
        assert any(cause in line for line in lines)
    assert site.requests("show")[0].headers["x-xsrf-token"] == TOKEN
    files = [path.read_bytes() for path in workspace.root.parent.rglob("*") if path.is_file()]
    everything = b"".join(files) + f"{result} {lines}".encode()
    assert LOGIN.encode() not in everything and TOKEN.encode() not in everything


def test_the_cookie_follows_no_redirect_and_no_proxy(site, stage, monkeypatch):
    with WeiboSite() as other:
        monkeypatch.setenv("http_proxy", other.url)
        site.fail("mymblog", Answer(302, headers={"Location": f"{other.url}/ajax/x"}))
        with pytest.raises(UserError, match="redirect"):
            stage(site, USER)
        assert not other.log


def test_only_a_verified_certificate_gets_a_request(stage, tmp_path, monkeypatch):
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string("CN=stand-in"), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "site.pem").write_bytes(secret + certificate.public_bytes(pem))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "site.pem")
    with WeiboSite(threads_from([("下雪了", "真冷")]), tls=tls) as site:
        with pytest.raises(UserError, match="TLS certificate"):
            stage(site, USER, "crawl.obey_robots=false")
        assert not site.log
        # As on macOS, where the certificates to trust are certifi's.
        monkeypatch.delenv("SSL_CERT_FILE", raising=False)
        monkeypatch.setattr("certifi.where", lambda: str(tmp_path / "site.pem"))
        macos = SimpleNamespace(platform="darwin", executable=sys.executable)
        monkeypatch.setattr("huiying.crawler.process.sys", macos)
        assert stage(site, USER).summary.startswith("1 new pairs")


def test_a_killed_command_takes_its_crawler_along_and_loses_nothing(site, workspace, stage):
    site.fail("buildComments", Answer(delay=60), after=25, times=1)
    arguments = command(site, workspace, USER, "crawl.timeout_seconds=60")
    with subprocess.Popen(arguments, env=environment(), stderr=subprocess.DEVNULL) as process:
        while len(site.requests("buildComments")) < 26 and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    with open_frontier(workspace):  # refused while the crawler lives
        assert not stored(workspace)
    assert stage(site).path is None and len(stored(workspace)) == 25
    stage(site, USER)
    assert stored(workspace) == expected(site.threads)


def test_a_budget_exits_zero(site, workspace):
    done = huiying_crawl(site, workspace, USER, "crawl.max_pairs=3")
    assert done.returncode == 0 and "3 pairs; reached crawl.max_pairs" in done.stdout


def test_check_passes_and_stores_nothing(site, workspace):
    done = huiying_crawl(site, workspace, options=["--check"])
    assert done.returncode == 0 and "The cookie works" in done.stdout
    assert len({seen.endpoint for seen in site.log}) == len(site.log) == 7
    assert not workspace.root.exists()


def test_check_names_a_changed_endpoint_and_a_refused_cookie(site, workspace):
    site.fail("buildComments", Answer(body={"ok": 1, "comments": []}))
    site.fail("longtext", Answer(body={}))
    done = huiying_crawl(site, workspace, options=["--check"])
    results = {line[:14].strip(): line[14:] for line in done.stdout.splitlines()}
    assert results["post"] == "ok" and "unexpected shape" in results["comments"]
    assert done.returncode == 1 and "not accept the cookie" in done.stderr
