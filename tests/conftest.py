"""Orders the tests for parallel workers, and ends every run with one plain line of totals."""

SLOW_DIRECTORIES = ("differential", "fuzz")


def pytest_collection_modifyitems(items):
    """xdist gives a worker consecutive tests, so the slow ones are spread over the first half."""
    slow = [item for item in items if item.path.parent.name in SLOW_DIRECTORIES]
    items[:] = [item for item in items if item.path.parent.name not in SLOW_DIRECTORIES]
    stride = 1 + len(items) // (2 * len(slow) + 1)
    for index, item in enumerate(slow):
        items.insert(index * stride, item)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    passed, failed, errors, skipped = (
        len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
