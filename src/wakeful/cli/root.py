"""The list of verbs, and the one place where errors become messages."""

import importlib
import io
import sys

import click

from wakeful import __version__

# The summaries are here so that `--help` imports no verb.
SECTIONS = {
    "Start and follow work": {
        "demo": "See wakeful at work, with no account, key or agent.",
        "run": "Start a task: an agent with a prompt, or a plain command.",
        "attach": "Follow a task in this terminal, and answer it inline.",
        "ls": "List tasks.",
        "inbox": "List what waits for you.",
        "show": "Show a task with its decisions, or one request.",
        "logs": "Print what a task has said and done.",
        "wait": "Wait until a task stops working.",
        "search": "Search titles, prompts and agents' messages.",
    },
    "Decide": {
        "answer": "Answer a question.",
        "skip": "Decline a question, or skip a failed step.",
        "approve": "Approve a proposal.",
        "deny": "Deny a proposal.",
        "retry": "Retry after a failure, or settle it another way.",
    },
    "Steer": {
        "send": "Send a message to a task's agent.",
        "withdraw": "Take back a message that is still queued.",
        "stop-turn": "Stop the current turn, and keep the conversation.",
        "cancel": "Stop tasks and all their processes.",
        "abandon": "Give up on a task whose stop cannot be confirmed.",
        "resume": "Bring interrupted tasks back.",
    },
    "Review": {
        "diff": "Show a task's changes to its repository.",
        "comment": "Send comments on changed lines to the agent.",
        "accept": "Accept a result, and optionally merge it.",
        "artifact": "List, show, download and edit a task's artifacts.",
        "export": "Export a task as Markdown or JSON.",
        "reopen": "Reopen a completed or canceled task.",
        "rename": "Give a task a title.",
        "archive": "Put tasks away.",
        "unarchive": "Bring archived tasks back to the list.",
        "delete": "Remove a task and all its content.",
    },
    "The server": {
        "serve": "Run the server in the foreground.",
        "start": "Start the server in the background.",
        "stop": "Stop the server. Agents go on.",
        "restart": "Restart the server. Agents go on.",
        "service": "Have the server start when you log in.",
        "open": "Open the page in a browser, signed in.",
        "pair": "Sign another device in, with a QR code.",
        "token": "Create, list and revoke API tokens.",
        "mcp": "Serve wakeful's tools to an assistant, over stdio.",
    },
    "Look after it": {
        "agents": "List agents, and whether they are installed.",
        "doctor": "Check the set-up and the record.",
        "inspect": "Ask a task's keeper, even with the server down.",
        "usage": "Show cost, time and outcomes by day and agent.",
        "notify": "Try the configured notifications.",
        "backup": "Copy the record to a file, while the server runs.",
        "restore": "Replace the record with a backup.",
        "prune": "Remove old archived tasks.",
        "completion": "Print the completion script for a shell.",
    },
}
VERBS = {name: summary for verbs in SECTIONS.values() for name, summary in verbs.items()}


class Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        if cmd_name not in self.commands:
            module = importlib.import_module(f"wakeful.cli.verbs.{cmd_name.replace('-', '_')}")
            command: click.Command = module.command
            command.name = cmd_name
            command.short_help = VERBS[cmd_name]
            command.help = f"{VERBS[cmd_name]}\n\n    {command.help or ''}"
            self.add_command(command)
        return self.commands[cmd_name]

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in VERBS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = " or ".join(map(repr, get_close_matches(args[0], VERBS, n=2)))
            ctx.fail(f"No such command {args[0]!r}.{close and f' Did you mean {close}?'}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, verbs in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), text) for name, text in verbs.items()])

    def invoke(self, ctx: click.Context) -> object:
        from wakeful.cli.output import complain
        from wakeful.core.problems import Problem

        try:
            return super().invoke(ctx)
        except Problem as problem:
            complain(problem.detail)
        except BrokenPipeError:
            raise  # Click ends quietly, as `| head` expects.
        except OSError as error:
            complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except (KeyboardInterrupt, click.Abort):
            click.echo(err=True)
            sys.exit(130)
        sys.exit(1)


@click.group(cls=Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="wakeful %(version)s")
def root() -> None:
    """Run AI agents as tasks that outlive your terminal, and the server too.

    Any unique prefix of an id works. `wakeful VERB --help` says more.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every locale has every character.
    root(prog_name="wakeful")
