"""Options that are given twice. Click would silently keep only the last value."""

import click

from eigenfaces.cli.options import ParsedList


def with_repeats_resolved(command: click.Command, arguments: list[str], context: click.Context) -> list[str]:
    """The `arguments` of a `command`, with the values of a repeated list option joined: `-k 5 -k 9` means `-k 5,9`.

    Any other option that has two different values is a usage error.
    """
    options = [param for param in command.params if isinstance(param, click.Option)]
    # A copy of the command in which every option may be repeated shows all the values that were given.
    copies: list[click.Parameter] = [
        click.Option([*each.opts, str(each.name)], is_flag=each.is_flag, multiple=not each.is_flag) for each in options
    ]
    lenient = click.Context(command, ignore_unknown_options=True, resilient_parsing=True)
    given, _, _ = (
        click.Command(None, params=copies, add_help_option=False).make_parser(lenient).parse_args(arguments[:])
    )
    joined = []
    for option in options:
        values = given.get(str(option.name))
        if option.multiple or not isinstance(values, list) or len(values := list(dict.fromkeys(values))) < 2:
            continue
        if not isinstance(option.type, ParsedList):
            raise click.UsageError(
                f"{option.opts[0]} takes one value, but was given both {values[0]} and {values[1]}.",
                click.Context(command, context, command.name),
            )
        joined += [option.opts[0], ",".join(values)]
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:end], *joined, *arguments[end:]]
