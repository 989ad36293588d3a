"""Write the report: `report.html`, `report.json`, and `artifacts.json` for the Prefect UI."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...storage.cache import Output
from ...storage.files import write_json
from ...text.wording import Wording, read_wording
from .catalog import METRICS, printed
from .findings import findings
from .sections import named_sections
from .sections.replies import curated_changes
from .sections.scores import MAIN, repliers
from .sections.section import Found


def write_report(
    about: Mapping[str, Any], networks: Mapping[str, Output], scores: Output | None, folder: Path
) -> None:
    found = findings(about, networks, scores)
    write_pages(found, folder)
    shown = {"summary": summary(found), "tables": {"scores": score_rows(found)}}
    write_json(folder / "artifacts.json", shown)


def write_pages(found: Found, folder: Path, earlier: str = "") -> None:
    """Write `report.json`, and `report.html` in both languages.

    After a refresh, `found` also has `changes`. It has no `headline` if no evaluation was kept.
    The `earlier` page of the same scores spares it from drawing their charts again.
    """
    write_json(folder / "report.json", found)
    (folder / "report.html").write_text(html(found, earlier), encoding="utf-8")


def score_rows(found: Found) -> list[dict[str, Any]]:
    """The main scores as numbers, which is how the Prefect UI may be given them."""
    return [
        {"replier": name}
        | {
            METRICS[n].label: row["metrics"][n]["value"]
            for n in (*MAIN, "recall")
            if n in row["metrics"]
        }
        for name, row in repliers(found).items()
    ]


def provenance(found: Found) -> Wording:
    """Which release this is, and what it was trained and tested on."""
    release, preset, system = (found[name] for name in ("release", "preset", "system"))
    english = f"Release {release}, preset {preset}, system {system}."
    chinese = f"版本 {release}，预设 {preset}，系统 {system}。"
    if found.get("table"):
        trained, tested = found["train_pairs"], found["test_pairs"]
        english += f" Trained on {trained:,} pairs and tested on {tested:,} others."
        english += " Brackets hold 95% intervals."
        chinese += f"用 {trained:,} 对数据训练，另用 {tested:,} 对测试。方括号内是 95% 置信区间。"
        english += f" {about_seeds(found)}"
        chinese += about_seeds(found).chinese
    elif "train_pairs" in found:
        english += f" Trained on {found['train_pairs']:,} pairs."
        chinese += f"用 {found['train_pairs']:,} 对数据训练。"
    return Wording(english, chinese)


def about_seeds(found: Found) -> Wording:
    """What the intervals cover, and what they leave open."""
    if (count := len(found.get("seeds", ()))) < 2:
        return Wording(
            "They cover the choice of test pairs only. This is one training seed, and another may "
            "change any figure or verdict: an experiment with `--seeds 3` shows how far.",
            "区间只反映测试数据的抽样。这里只用了一个训练种子，换一个种子，任何数字和判定都可能改变："
            "做实验时加上 `--seeds 3` 就能看出变化有多大。",
        )
    return Wording(
        f"Scores are the mean ± the standard deviation over {count} training seeds, and their "
        "intervals cover seeds as well as test pairs. Sources are summed. Examples, "
        "triage, later turns, timings and learning curves are the first seed's.",
        f"得分是 {count} 个训练种子的均值 ± 标准差，区间同时反映种子和测试数据的影响。"
        "回复来源是各种子的合计。示例、分流、后续轮次、用时和学习曲线取自第一个种子。",
    )


def leaks(found: Found) -> Wording:
    """A sentence on the test pairs that leaked, if any did."""
    test = found["audit"]["test"]
    if not (count := test["exact_leaks"] + test["near_leaks"]):
        return Wording()
    return Wording(
        f"Test pairs left out because the training data gives them away: {count:,}.",
        f"有 {count:,} 对测试数据已在训练数据中泄露，未予评分。",
    )


def summary(found: Found) -> str:
    """For the terminal."""
    headline = found["headline"]
    lines = [f"{headline['title']}. {headline['detail'] * (headline['state'] != 'good')}".strip()]
    if found["table"]:
        metrics = found["table"][found["system"]]["metrics"]
        figures = ", ".join(
            f"{METRICS[name].label} {metrics[name]['value']:{METRICS[name].digits}}"
            for name in ("bleu_2", "gain", "distinct_2", "echo", "top_10", "recall")
            if name in metrics
        )
        lines.append(f"{found['system']} on {found['test_pairs']:,} test pairs: {figures}")
    return "\n".join(filter(None, [*lines, leaks(found)]))


def html(found: Found, earlier: str = "") -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    is_evaluated = "headline" in found
    drawn = earlier.partition('<main id="sections">')[2].rpartition("</main>")[0]
    return environment.get_template("report.html").render(
        found=found,
        changes=curated_changes(found["changes"]) if "changes" in found else None,
        drawn=drawn,
        sections=named_sections(found).values() if is_evaluated and not drawn else [],
        provenance=provenance(found),
        leaks=leaks(found) if is_evaluated else "",
        metrics=METRICS,
        printed=printed,
        read_wording=read_wording,
    )
