"""inferlab labs"""

import click

from inferlab.tui import labs
from inferlab.tui.cli import completion, options, output


@click.command("labs")
@click.argument("lab", required=False, shell_complete=completion.offer(completion.labs))
@options.as_json
def command(lab: str | None, as_json: bool) -> None:
    """List the labs or, given one, its views, presets, files and settings."""
    if lab is None:
        if as_json:
            output.print_json([entry._asdict() for entry in labs.REGISTRY])
        else:
            output.print_table(["lab", "title"], [(entry.name, entry.title) for entry in labs.REGISTRY], [0, 1])
        return
    from inferlab.core.experiments import settings

    found = labs.load(lab)
    rows = [
        (name, settings.spelled(getattr(found.settings, name)), field.help)
        for name, field in settings.fields(found.settings).items()
    ]
    lists = {"views": [view.name for view in found.views], "presets": list(found.presets)}
    if as_json:
        described = [dict(zip(("name", "default", "help"), row, strict=True)) for row in rows]
        output.print_json(labs.entry(lab)._asdict() | lists | {"inputs": found.inputs, "settings": described})
        return
    for name, items in lists.items():
        click.echo(f"{name}: {', '.join(items) or 'none'}")
    for role, text in found.inputs.items():
        click.echo(f"{'FILE' if role == 'file' else f'--{role}'}: {text}")
    click.echo()
    output.print_table(["setting", "default", ""], rows, [0, 1, 2])
