"""`huiying missed`."""

import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...storage.errors import UserError
from .options import JsonOption, WorkspaceOption, existing

if TYPE_CHECKING:
    from ...chat.missed import Group

SHOWN_WORDINGS = 3


def missed(
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a new .xlsx or .csv sheet, to fill in."),
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List the questions that the bot could not answer, the commonest first."""
    from ...pipeline.corpus.missed_sheet import check_target, write_missed
    from ...storage.missed import MissedLog
    from ...storage.releases import open_release

    place = existing(workspace)
    if output:
        check_target(output, place)
    if not place.missed.exists():
        raise UserError(
            "No missed message has been kept. Serve the bot with `huiying serve --keep-missed`."
        )
    release, misses = open_release(place), MissedLog(place).prune()

    from ...chat.bot import Bot
    from ...chat.missed import still_missed

    groups = still_missed(Bot.of(release), misses)
    for group in groups:
        print(json.dumps(asdict(group), ensure_ascii=False) if as_json else listed(group))
    asked = sum(group.count for group in groups)
    notes = [f"Questions that the bot cannot answer: {len(groups):,}, in {asked:,} messages."]
    if crises := sum(miss.source == "crisis" for miss in misses):
        notes.append(f"Messages that got a crisis reply: {crises:,}. Their text is not kept.")
    if output and groups:
        write_missed(groups, output)
        option = f" --workspace {shlex.quote(str(workspace))}" if workspace else ""
        notes += [
            f"Wrote {output}. Fill in the 回答 of each row that you want answered, and run:",
            f"  huiying refresh{option} --add-curated {shlex.quote(str(output))}",
        ]
    elif output:
        notes.append(f"So {output} was not written.")
    print("\n".join(notes), file=sys.stderr)


def listed(group: "Group") -> str:
    first, *others = group.wordings
    lines = [f"{group.count:5,}  {first}"]
    if others:
        more = ", and more" if len(others) > SHOWN_WORDINGS else ""
        lines.append(f"         also: {' / '.join(others[:SHOWN_WORDINGS])}{more}")
    if group.nearest:
        lines.append(f"         nearest: {group.nearest}")
    return "\n".join(lines)
