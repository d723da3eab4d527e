import pytest

from epigraph import InvalidRequest

HEAD = "## Tool Overrides\n\n| Tool | Policy |\n|---|---|\n"
ALLOW_ALL = HEAD + "| * | allow |\n"
ACCESS = "### Tool Access\n\n| Tool | Default | Override | Notes |\n|--|--|--|--|\n"


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "| fs.read | allow |\n| *.delete* | deny |\n",
        HEAD + "|`FS.Read`|**Allow**|\n|   **`fs.delete`**\t|  `DENY`  |  |\n",
        "# TOOL  OVERRIDES:\nPolicy | Tool\n:--|--:\nallow | fs.read\ndeny | fs.delete",
        "\ufeff" + (HEAD + "| fs.read | allow |\n| fs.delete | deny |\n").replace("\n", "\r\n"),
        "Tool Overrides\n---\n|Tools|Policy|Why\n-|-|-\n|x, fs.read|allow||\n|fs.\\*|deny|a \\| b|",
        "Values: `allow` | `ask` | `deny`\n\n" + ALLOW_ALL + "| fs.delete | deny |\n",
        ALLOW_ALL + "| | |\n\n<!-- | fs.read | deny | -->\n| fs.delete | deny | <!-- why -->\n",
        ACCESS + "| fs.read | deny | allow | |\n| fs.delete | deny | \N{EM DASH} | never |\n",
        ACCESS + "| fs.read | allow | -- | |\n| _fs.delete_ | | deny | |\n",
        "Default: ask\n\nOtherwise, deny.\n\n| Value | Means |\n|-|-|\n| deny | never |\n\n"
        + (ALLOW_ALL + "| fs.delete | deny |\n"),
        ALLOW_ALL + "\n### Files\n\n| Tool | Policy |\n|-|-|\n| fs.delete | deny |\n",
        HEAD
        + "| fs.* | deny |\n| fs.read | allow |\n| fs.delete | allow |\n| fs.delete | deny |\n",
    ],
)
def test_tables_as_people_type_them(desk, text):
    desk.write("POLICY.md", text)
    assert (desk.decision("fs.read"), desk.decision("FS.Delete")) == ("allow", "deny")


@pytest.mark.parametrize(
    "typed",
    ["mcp__git__push", "`mcp__git__push`", "**mcp__git__push**", "mcp__*__push", "x.**, mcp_**"],
)
def test_underscores_and_stars_within_a_name_are_no_emphasis(desk, typed):
    desk.rule("* | allow", f"{typed} | deny")
    assert (desk.decision("mcp__git__push"), desk.decision("ls")) == ("deny", "allow")


@pytest.mark.parametrize("value", ["ask", "Require Approval", "require-confirm", "ask_per_domain"])
def test_each_way_to_ask(desk, value):
    desk.rule("* | allow", f"net | {value}")
    verdict = desk.check("net")
    assert verdict.decision == "require_approval"
    assert "POLICY.md, line 6" in verdict.rule
    assert not verdict


@pytest.mark.parametrize(
    ("rest", "line"),
    [
        ("| rm | alow |\n", 6),
        ("| rm | |\n", 6),
        ("| rm | allow | deny |\n", 6),
        ("| ~~rm~~ | deny |\n", 6),
        ("| | deny |\n", 6),
        ("| ls | allow <!-- |\n| rm | allow | -->\n", 6),
        ("\n### Old <!--\n\n| Tool | Policy |\n|-|-|\n| rm | allow |\n\n-->\n", 7),
        ("\n    | rm | deny |\n", 7),
        ("\n- `rm`: deny\n", 7),
        ("\nAnd also:\n| rm | deny |\n", 8),
        ("\n| Tool | Policy |\n|---|\n| rm | deny |\n", 7),
        ("\n## More\n\n| Tool | Policy |\n|-|-|\n| rm | deny |\n", 9),
        ("\n## More\n\n| Tool | Rule |\n|-|-|\n| rm | deny |\n", 9),
        ("\n> | Tool | Policy |\n> |-|-|\n> | rm | deny |\n", 7),
        ("\n| Tool | Verdict |\n|-|-|\n| rm | deny |\n", 7),
        ("\n| Tool | Default | Overide |\n|-|-|-|\n| rm | allow | deny |\n", 9),
        ("\n```\n\n| rm | deny |\n", 7),
        ("\n<!--\n\n| rm | deny |\n", 7),
        ("\nOld: <!--\n\n| Tool | Policy |\n|-|-|\n| rm | allow |\n\n-->\n", 7),
        ("| rm. | deny |\n", 6),
        ("| r\N{CYRILLIC SMALL LETTER EM} | deny |\n", 6),
        ("\n- `rm`, `cp`: deny (they lose data)\n", 7),
        ("\n## More\n\n- rm: deny\n", 9),
        ("\n## Denied tools\n\n- `rm`\n", 9),
        ("\n## Tools that need approval\n\n1. fs.delete, mv\n", 9),
        ("\n## More\n\nDeny: fs.delete\n", 9),
        ("\n## More\n\n| Name | Rule |\n|-|-|\n| rm | deny |\n", 9),
        ("\n## More\n\n| Tool name | Status |\n|-|-|\n| rm | blocked |\n", 9),
        ("\n## More\n\n<table><tr><td>rm</td><td>deny</td></tr></table>\n", 9),
        ("\n" + ACCESS + "| rm | allow | | deny |\n", 11),
        ("\n| Tool | Default | My override |\n|-|-|-|\n| rm | allow | never |\n", 7),
        ("\n<details>\n| rm | deny |\n</details>\n", 8),
    ],
)
def test_what_is_not_understood_is_an_error_that_names_the_line(desk, rest, line):
    desk.write("POLICY.md", ALLOW_ALL + rest)
    with pytest.raises(InvalidRequest, match=rf"POLICY\.md, line {line}: "):
        desk.check("rm")


@pytest.mark.parametrize("wrapping", ["```\n{}```\n", "~~~md\n{}~~~\n", "<!--\n\n{}\n-->\n"])
def test_a_table_in_a_fence_or_a_comment_is_no_rule(desk, wrapping):
    desk.write("POLICY.md", HEAD + "| ls | allow |\n\n" + wrapping.format(ALLOW_ALL))
    assert (desk.decision("ls"), desk.decision("rm")) == ("allow", "require_approval")


def test_a_file_with_no_table_allows_not_even_a_read_only_tool(desk):
    desk.write("tools.registry.json", '{"tools": [{"tool_id": "ls", "tier": "read_only"}]}')
    assert desk.decision("ls") == "allow"
    desk.write("POLICY.md", "Never list anything.\n")
    assert desk.decision("ls") == "require_approval"


def test_both_places_count_in_any_letter_case(desk):
    desk.rule("* | allow")
    desk.write("policy.md", HEAD + "| rm | deny |\n")
    assert (desk.decision("ls"), desk.decision("rm")) == ("allow", "deny")
