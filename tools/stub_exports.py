"""Tell the API reference what the lazily loaded packages export."""

import griffe


class StubExports(griffe.Extension):
    """Export what ``__init__.pyi`` imports, as `lazy_loader` does at run time."""

    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        """List each name once: a subpackage leaves out those that the top level has."""
        shown = {"lazy_loader"}
        for package in (pkg, *(each for each in pkg.modules.values() if not each.is_alias)):
            if "lazy_loader" in package.imports:
                package.exports = [name for name in package.imports if name not in shown]
                shown.update(pkg.imports)
