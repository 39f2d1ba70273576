"""A runner's table, and the Pod that is made from it."""

import pytest

from wakeful.config import load_config
from wakeful.core.problems import Problem
from wakeful.supervisor.runners import pods


def table(tmp_path, text):
    (tmp_path / "config.toml").write_text(f"[runners.box]\n{text}")
    return load_config(tmp_path / "config.toml").runners["box"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "either `ssh` or `kubernetes`"),
        ('ssh = "a"\nkubernetes = { image = "b" }', "either `ssh` or `kubernetes`"),
        ('ssh = "-oProxyCommand=true"', "`ssh` must be one word that does not start with -"),
        ('ssh = "-p 22 host"', "`ssh_options`"),
        ('kubernetes = { image = "a", namspace = "b" }', "did you mean `namespace`"),
        ('kubernetes = { namespace = "b" }', "missing required field `image`"),
        ('kubernetes = { image = "a" }\nfolder = "/x"', "for an SSH runner"),
        ('kubernetes = { image = "a", pod = { at = 2030-01-01 } }', "no dates"),
        ('ssh = "a"\npatience = "soon"', "not a duration"),
    ],
)
def test_a_bad_table_is_refused_by_name(tmp_path, text, complaint):
    with pytest.raises(Problem, match=r"in \[runners\.box\]") as raised:
        table(tmp_path, text)
    assert complaint in raised.value.detail


def test_further_fields_cannot_replace_what_a_run_depends_on(tmp_path):
    given = table(
        tmp_path,
        """[runners.box.kubernetes]
        image = "a"
        pod = { restartPolicy = "Always", automountServiceAccountToken = true, volumes = [{}] }
        container = { command = ["other"], imagePullPolicy = "Always" }""",
    )
    spec = pods.manifest(given, "name", "task", None, "task-1", whole=False)["spec"]
    (container,) = spec["containers"]
    assert (spec["restartPolicy"], spec["automountServiceAccountToken"]) == ("Never", True)
    assert spec["volumes"] == [{"name": "wakeful", "emptyDir": {}}, {}]
    assert (container["command"][0], container["imagePullPolicy"]) == ("python3", "Always")
    assert "other" not in container["command"]


def test_a_rule_with_an_invisible_character_is_refused(tmp_path):
    (tmp_path / "config.toml").write_text('[[rules]]\naction = "deny"\ncommand = "rm\\u00a0*"')
    with pytest.raises(Problem, match="invisible character"):
        load_config(tmp_path / "config.toml")
