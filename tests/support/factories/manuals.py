"""Builds a long reference manual in Markdown."""

_DESCRIPTION = "The call reads the path, applies the options and reports errors to the caller. " * 9


def make_function_section(number):
    """Return the section of function `number`, which alone contains the word `marker{number}x`."""
    return (
        f"### `fs.operation{number}(path[, options])`\n\n"
        f"Returns marker{number}x. {_DESCRIPTION}\n\n"
        f"```js\n# not a heading\n\nconst result = fs.operation{number}('/tmp');\n```\n\n"
    )


def make_manual():
    """Return a manual of over 250,000 characters, with 10 groups of 30 functions."""
    groups = (
        f"## Group {group}\n\n"
        + "".join(map(make_function_section, range(group * 30, group * 30 + 30)))
        for group in range(10)
    )
    return "# Files\n\n" + "".join(groups)
