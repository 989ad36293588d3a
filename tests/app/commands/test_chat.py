import sys

from forgetting import forget
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput
from serving import overhear
from toy import toy_pairs
from typer.testing import CliRunner

from huiying.app.cli import app
from huiying.app.commands.chat import chat, show_candidates
from huiying.chat import Bot, Candidate, Reply

QUERY = "周末和朋友去成都吃火锅"


def talk(workspace, lines, *options):
    arguments = ["chat", "--workspace", str(workspace.root), *options]
    return CliRunner().invoke(app, arguments, "\n".join(lines), catch_exceptions=False)


def test_the_conversation_is_remembered_until_it_is_reset(trained, monkeypatch):
    batches = overhear(monkeypatch)
    lines = [QUERY, "", "好" * 5001, "然后呢", "、reset", "/what", "爬山", "/quit", "还在吗"]
    result = talk(trained, lines)
    first, _, _ = result.stdout.splitlines()
    assert batches[-2:] == [(["然后呢"], [[QUERY, first]]), (["爬山"], [[]])]
    assert "the limit is 5,000" in result.stderr
    assert first == Bot.load(trained.root).reply(QUERY).text


def test_the_candidates_can_be_switched_on_and_off(trained):
    shown = talk(trained, [QUERY, "/candidates", QUERY, QUERY], "--candidates", "--system", "paper")
    assert shown.stdout.count("Score") == 1
    assert "retrieved" in shown.stdout


def test_corpus_text_cannot_steer_the_terminal(capsys):
    candidate = Candidate("[red]好\x1b[2J:cat:", "curated")
    show_candidates(Reply("问", candidate.text, "curated", "", 0.5, "default", "r", [candidate]))
    assert "[red]好[2J:cat:" in capsys.readouterr().out


def test_editing_goes_by_chinese_characters(trained, monkeypatch):
    batches = overhear(monkeypatch)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    left, backspace, end_of_input = "\x1b[D", "\x7f", "\x04"
    with create_pipe_input() as keys, create_app_session(keys, DummyOutput()):
        keys.send_text(f"去爬海吧{left}{backspace}山\r{end_of_input}")
        chat(workspace=trained.root)
    assert batches[-1][0] == ["去爬山吧"]


def test_an_open_chat_stops_saying_what_is_forgotten(copied, monkeypatch, capsys):
    question, answer = toy_pairs(1)[0]

    def typed():
        yield question
        forget(copied, "--text", answer)
        yield "/reset"
        yield question

    monkeypatch.setattr("huiying.app.commands.chat.typed_lines", typed)
    chat(workspace=copied.root)
    before, after = capsys.readouterr().out.splitlines()
    assert before == answer and answer not in after
