"""The sections on what the bot says, and where it comes from."""

from collections.abc import Mapping

from ....text.wording import Wording, in_chinese
from ..catalog import label
from .section import Found, Row, Section

SOURCES = ("retrieved", "generated", "fallback")
STEPS = ("crisis", "curated", "declined", "suggestion", "fallback", "small talk")
SOURCES_IN_CHINESE = {
    "crisis": "求助信息",
    "curated": "自定义",
    "declined": "婉拒",
    "suggestion": "推荐问题",
    "fallback": "兜底",
    "small talk": "闲聊",
    "retrieved": "检索",
    "generated": "生成",
}
QUERY: str = Wording("Query", "消息")
CHANGES = {
    "added": Wording("Added", "新增"),
    "changed": Wording("Changed", "修改"),
    "removed": Wording("Removed", "删除"),
}


def source_label(source: str) -> Wording:
    return Wording(source.capitalize(), SOURCES_IN_CHINESE.get(source, source))


def curated_changes(changes: Found) -> Section:
    """What a refresh did to the curated answers."""
    rows: list[Row] = [
        {
            "": what,
            Wording("Question", "问题"): row["question"],
            Wording("Before", "原来的答案"): row["answer"]
            if name == "removed"
            else row.get("before", "–"),
            Wording("Now", "现在的答案"): "–" if name == "removed" else row["answer"],
        }
        for name, what in CHANGES.items()
        for row in changes[name]
    ]
    since = changes["since"]
    added, changed, removed = (f"{len(changes[name]):,}" for name in CHANGES)
    counted = Wording(
        f"Since release {since}: {added} added, {changed} changed, {removed} removed.",
        f"与版本 {since} 相比：新增 {added} 条，修改 {changed} 条，删除 {removed} 条。",
    )
    same = Wording(
        f"No curated answer changed since release {since}.",
        f"与版本 {since} 相比，自定义答案没有变化。",
    )
    title = Wording("Curated answers", "自定义答案")
    return Section(title, counted if rows else same, rows, style="changes")


def triage(found: Found) -> Section:
    counts = found.get("triage", {})  # a refresh may carry over a report of format version 1
    total = sum(counts.values())
    note = Wording(
        "How many validation queries each step took. Every other table measures small talk alone.",
        "每一步接下了多少条验证消息。其他表格只衡量闲聊。",
    )
    rows: list[Row] = [
        {
            Wording("Step", "步骤"): source_label(step),
            Wording("Queries", "消息数"): f"{count:,} ({count / total:.1%})",
        }
        for step in (STEPS if total else ())
        for count in [counts.get(step, 0)]
    ]
    return Section(Wording("Triage", "分流"), note, rows)


def sources(found: Found) -> Section:
    def shares(counts: Mapping[str, int]) -> Row:
        total = sum(counts.values())
        return {
            source_label(source): f"{counts.get(source, 0):,} ({counts.get(source, 0) / total:.0%})"
            for source in dict.fromkeys([*SOURCES, *taken])
        }

    def as_published(name: str) -> str:
        return Wording(f"{name}, published", f"{in_chinese(name)}，论文数据")

    ours = {label(name): row["sources"] for name, row in found["table"].items() if row["sources"]}
    theirs = {as_published(label(s)): row for s, row in found["published"]["sources"].items()}
    taken = [source for counts in ours.values() for source in counts]
    note = Wording("Where the chosen replies came from.", "选中的回复来自哪里。")
    rows = [{"": name} | shares(counts) for name, counts in (ours | theirs).items()]
    return Section(Wording("Retrieved against generated", "检索与生成"), note, rows)


def examples(found: Found) -> Section:
    note = Wording(
        "Test queries drawn at random, not picked. The last two are the paper's own examples.",
        "随机抽取的测试消息，未经挑选。最后两条是论文里的例子。",
    )
    names = found["examples"][0]["replies"]
    rows = [
        {QUERY: row["query"]} | {label(name): row["replies"].get(name, "–") for name in names}
        for row in found["examples"]
    ]
    return Section(Wording("Examples", "示例"), note, rows, style="corpus")
