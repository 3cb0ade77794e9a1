"""A prompt of eight rules, for pull requests to edit."""

TWO_RUNS = "policy: {repeats: 2, rule: range}"  # the fewest calls that give a verdict
RULES = [f"Rule {number} is to be kind." for number in range(1, 9)]


def prompt(rules):
    return "\n".join([*rules, "Label this: {{ text }}\n"])


def edited(**replaced):
    """Every rule is edited: harmlessly, unless it is given as `r3="..."`."""
    return prompt(replaced.get(f"r{n}", rule.replace("kind", "nice")) for n, rule in enumerate(RULES, 1))
