"""A release whose system is `llm`, from its build to the server."""

from concurrent.futures import ThreadPoolExecutor

from llm_site import WRITTEN, llm_site
from serving import said, serving, wait_until
from toy import build, toy_pairs

from huiying.storage.releases import open_release

CHAT = toy_pairs(2401)[-1][0]
KEY = "sk-0123456789abcdef"


def test_only_requests_ask_the_model_and_none_waits_for_another(copied, monkeypatch):
    with llm_site() as site:
        monkeypatch.setenv("HUIYING_LLM_URL", site.url)
        monkeypatch.setenv("HUIYING_LLM_API_KEY", KEY)
        monkeypatch.setenv("HUIYING_LLM_TIMEOUT", "60")
        build(copied.root, overrides=["chat.system=llm"])
        assert open_release(copied).description.chat["system"] == "llm"
        for file in (path for path in copied.root.rglob("*") if path.is_file()):
            assert not any(secret.encode() in file.read_bytes() for secret in (KEY, site.url))

        with serving(copied) as server, ThreadPoolExecutor(1) as pool:
            assert "llm" in [model["id"] for model in server.get("/v1/models").json()["data"]]
            assert not site.requests
            site.awake.clear()
            slow = pool.submit(server.post, "/v1/chat/completions", json=said(CHAT, model=None))
            wait_until(lambda: site.requests)
            others = [{"query": CHAT, "system": "default"}, {"query": "我不想活了"}]
            assert [server.post("/reply", json=body).status_code for body in others] == [200, 200]
            assert not slow.done()
            site.awake.set()
            assert slow.result().json()["choices"][0]["message"]["content"] == WRITTEN
