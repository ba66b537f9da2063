"""What the tests of single checks share."""

from doubles import toml_section


def look(box, hook, at=None, **settings):
    """Runs one check once, and returns its row of `status`."""
    box.configure(hook.config(),
                  toml_section("check.it", recover_after="0s", notify_recovery=True, **settings))
    box.run("once", at=at)
    return next(row for row in box.rows("status", at=at) if row["alert"] == "it")
