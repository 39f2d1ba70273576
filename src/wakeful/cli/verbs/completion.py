import click
from click.shell_completion import get_completion_class

from wakeful.cli.output import say
from wakeful.cli.root import root


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(shell: str) -> None:
    """It completes verbs, options, agents, and the ids of tasks and requests.

    \b
    bash  echo 'eval "$(wakeful completion bash)"' >> ~/.bashrc
    zsh   echo 'eval "$(wakeful completion zsh)"' >> ~/.zshrc
    fish  wakeful completion fish > ~/.config/fish/completions/wakeful.fish
    """
    completion = get_completion_class(shell)
    assert completion
    say(completion(root, {}, "wakeful", "_WAKEFUL_COMPLETE").source())
