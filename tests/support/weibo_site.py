"""A stand-in for Weibo: a real HTTP server on loopback that plays the site from a list of threads.

    with WeiboSite(threads_from(pairs)) as site:
        ...  # crawl with site.overrides() and COOKIE
        site.threads += more            # the site grows
        site.fail("buildComments", Answer(429), after=10, times=2)
        site.log                        # every request so far

The JSON shapes follow recorded replies. These are assumptions, with no recording behind them:
time-ordered comment pages, empty threads, the hot feed's cursor, today's search markup, the
no-result page, liked posts in a timeline, and robots.txt.

To try the crawler by hand: `huiying pairs | python tests/support/weibo_site.py`.
"""

import json
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

LOGIN = "_2A25stand-in-login-7f3c9e"
TOKEN = "stand-in-token-b41d08"
COOKIE = f"SUB={LOGIN}; XSRF-TOKEN={TOKEN}"
BOT = "5762999670"
BEIJING = timezone(timedelta(hours=8))
EPOCH = datetime(2025, 3, 1, tzinfo=BEIJING)
LIKED = {"analysis_extra": "follow:0|profile_insert_type:like_status", "title": {"text": "她赞过"}}
NO_RESULT = '<html><div class="card card-no-result"><p>抱歉，未找到相关结果。</p></div></html>'


@dataclass
class Comment:
    text: str
    author: str = "2000000001"
    visible: bool = True  # a deleted or withheld comment still takes up its floor


@dataclass
class Thread:
    id: str
    text: str
    comments: list[Comment]  # by floor, from 1
    author: str = "1000000001"
    created: datetime = EPOCH
    notice: str = "已加载全部评论"
    fields: dict = field(default_factory=dict)  # laid over the post's JSON, such as isAd or isTop


def threads_from(pairs, first=0, users=1, start=EPOCH, apart=timedelta(minutes=10)):
    """A thread for each (post, comment). Give `first` to go on from earlier threads."""
    return [
        Thread(
            str(5100000000000000 + number),
            post,
            [Comment(comment, str(2000000001 + number % 97))],
            str(1000000001 + number % users),
            start + number * apart,
        )
        for number, (post, comment) in enumerate(pairs, first)
    ]


@dataclass
class Answer:
    status: int = 200
    body: object = b""  # bytes, text, or anything that JSON can hold
    headers: dict = field(default_factory=dict)
    delay: float = 0
    hang_up: bool = False  # close the connection halfway through the body

    def encoded(self):
        if isinstance(self.body, bytes):
            return self.body
        return (self.body if isinstance(self.body, str) else json.dumps(self.body)).encode()


@dataclass
class Fault:
    part: str
    answer: Answer
    after: int
    times: float


@dataclass
class Seen:
    url: str
    endpoint: str
    query: dict
    headers: dict
    at: float


class WeiboSite:
    def __init__(self, threads=(), tls=None, port=0):
        self.threads = list(threads)
        self.robots = "User-agent: *\nAllow: /\n"
        self.cursors = True  # whether timelines give a since_id
        self.last_hour_included = True  # how a search reads the end of its time range
        self.inserted = []
        self.faults = []
        self.log = []
        self.index = {}
        self.server = Server(("127.0.0.1", port), Handler)
        self.server.site = self
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()

    def overrides(self):
        """Settings, in the form of `--set`, that crawl this site at full speed."""
        return [f"crawl.base_url={self.url}", "crawl.delay_seconds=0", "crawl.backoff_seconds=0"]

    def fail(self, part, answer, after=0, times=float("inf")):
        """Give `answer` to requests with `part` in their address, once `after` have passed."""
        self.faults.append(Fault(part, answer, after, times))

    def insert(self, thread, user, at, fields=LIKED):
        """Show a thread at a place in a user's timeline, as when they like it or comment on it."""
        self.inserted.append((user, at, replace(thread, fields=thread.fields | fields)))

    def requests(self, endpoint):
        return [seen for seen in self.log if seen.endpoint == endpoint]

    def answer(self, url, headers):
        parts = urlsplit(url)
        endpoint, query = parts.path.rpartition("/")[2], dict(parse_qsl(parts.query))
        self.log.append(Seen(url, endpoint, query, headers, time.monotonic()))
        for fault in self.faults:
            if fault.part in url:
                fault.after -= 1
                if -fault.times <= fault.after < 0:
                    return fault.answer
        if endpoint == "robots.txt":
            return Answer(body=self.robots)
        if f"SUB={LOGIN}" not in headers.get("cookie", "").split("; "):
            return Answer(body={"ok": -100, "url": f"{self.url}/login.php"})
        if endpoint == "weibo":
            if "x-requested-with" in headers:
                return Answer(302, headers={"Location": f"{self.url}/sorry?pagenotfound"})
            return Answer(body=self.search(query))
        if "x-requested-with" not in headers:
            return Answer(403, {"error": "Forbidden"})
        if endpoint in ("mymblog", "hottimeline"):
            return Answer(body={"ok": 1, **getattr(self, endpoint)(query)})
        if endpoint not in ("show", "longtext", "buildComments"):
            return Answer(404)
        if not (thread := self.find(query["id"])):
            return Answer(body={"ok": 0, "message": "该微博不存在", "error_code": 20101})
        if endpoint == "longtext":
            more = {"longTextContent": thread.text} if len(thread.text) > 150 else {}
            return Answer(body={"ok": 1, "data": more})
        content = post_json(thread) if endpoint == "show" else comments_json(thread, query)
        return Answer(body={"ok": 1, **content})

    def find(self, post_id):
        at = self.index.get(post_id, len(self.threads))
        if at >= len(self.threads) or self.threads[at].id != post_id:
            self.index = {thread.id: at for at, thread in enumerate(self.threads)}
        return self.threads[self.index[post_id]] if post_id in self.index else None

    def newest_first(self, keep):
        return sorted(filter(keep, self.threads), key=lambda t: (t.created, t.id), reverse=True)

    def mymblog(self, query):
        own = self.newest_first(lambda thread: thread.author == query["uid"])
        pinned = [thread for thread in own if thread.fields.get("isTop")]
        rest = [thread for thread in own if not thread.fields.get("isTop")]
        for user, at, thread in self.inserted:
            if user == query["uid"]:
                rest.insert(at, thread)
        ids, after = [thread.id for thread in rest], query.get("since_id", "").partition("kp")[0]
        page = int(query["page"])
        start = ids.index(after) + 1 if after in ids else (page - 1) * 20
        shown = (pinned if page == 1 else []) + rest[start : start + 20]
        more = self.cursors and start + 20 < len(rest)
        cursor = f"{shown[-1].id}kp{page + 1}" if more else ""
        return {"data": {"list": [post_json(t) for t in shown], "since_id": cursor, "total": -1}}

    def hottimeline(self, query):
        page = int(query["max_id"])
        threads = self.newest_first(None)
        shown = threads[page * 10 : page * 10 + 10] or threads[:10]
        return {"statuses": [post_json(thread) for thread in shown], "max_id": page + 1}

    def search(self, query):
        found = self.newest_first(lambda thread: query["q"] in thread.text)
        if "timescope" in query:
            start, end = (
                datetime.strptime(hour, "%Y-%m-%d-%H").replace(tzinfo=BEIJING)
                for hour in query["timescope"].split(":")[1:]
            )
            end += timedelta(hours=self.last_hour_included)
            found = [thread for thread in found if start <= thread.created < end]
        page = int(query["page"]) if int(query["page"]) <= 50 else 1
        if not (shown := found[page * 10 - 10 : page * 10]):
            return NO_RESULT
        cards = "".join(
            f'<div mid="{thread.id}" action-type="feed_list_item" class="card-wrap">'
            f'<a action-type="feed_list_comment"> {len(visible(thread)) or "评论"}</a></div>'
            for thread in shown
        )
        pages = range(1, min((len(found) + 9) // 10, 50) + 1)
        pager = "".join(f'<li><a href="/weibo?q=x&amp;page={n}">第{n}页</a></li>' for n in pages)
        return f'<html><title>微博搜索</title>{cards}<ul class="s-scroll">{pager}</ul></html>'


def visible(thread):
    return [(floor, comment) for floor, comment in enumerate(thread.comments, 1) if comment.visible]


def personal_json(author):
    user = {"idstr": author, "screen_name": f"昵称{author}", "avatar_hd": f"/avatar/{author}.jpg"}
    return {"user": user, "region_name": "发布于 某省", "source": "来自某省"}


def post_json(thread):
    cut = len(thread.text) > 150
    text = thread.text[:150] + " \u200b\u200b\u200b"
    return {
        "idstr": thread.id,
        "created_at": f"{thread.created.astimezone(BEIJING):%a %b %d %H:%M:%S %z %Y}",
        "visible": {"type": 0},
        "text_raw": text,
        "text": text + (' ...<span class="expand">展开</span>' if cut else ""),
        "isLongText": cut,
        "comments_count": len(visible(thread)),
        **personal_json(thread.author),
        **thread.fields,
    }


def comments_json(thread, query):
    below = int(query.get("max_id", sys.maxsize))
    rest = [(floor, comment) for floor, comment in reversed(visible(thread)) if floor < below]
    data = [
        {"floor_number": floor, "text_raw": comment.text, **personal_json(comment.author)}
        for floor, comment in rest[:20]
    ]
    cursor = rest[19][0] if len(rest) > 20 else 0
    return {"data": data, "max_id": cursor, "trendsText": thread.notice}


class Server(ThreadingHTTPServer):
    def handle_error(self, request, address):
        if not isinstance(sys.exception(), OSError):  # a killed crawler drops its connection
            super().handle_error(request, address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.site.answer(self.path, headers)
        time.sleep(answer.delay)
        body = answer.encoded()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(body), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if answer.hang_up else body)
        self.close_connection |= answer.hang_up

    def log_message(self, *arguments):
        pass


def main():
    """Two users who have posted half of the pairs on stdin, and post another every two seconds."""
    pairs = [(row["context"], row["response"]) for row in map(json.loads, sys.stdin.buffer)]
    threads = threads_from(pairs, users=2)
    half, port = len(threads) // 2, int(sys.argv[1]) if sys.argv[1:] else 8765
    with WeiboSite(threads[:half], port=port) as site, suppress(KeyboardInterrupt):
        print(f"Users 1000000001 and 1000000002 are at {site.url}. The cookie: SUB={LOGIN}")
        for thread in threads[half:]:
            time.sleep(2)
            site.threads.append(thread)
        threading.Event().wait()


if __name__ == "__main__":
    main()
