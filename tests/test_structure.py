"""The package's modules import each other in one direction. `lint-imports` checks the layers."""

import graphlib

import grimp

from tests.support.resources import ROOT

# One-line methods import their work when they are called: `result.to_html()`, `.plot()`,
# `.export()`, `.save()` and `tokenizer.push_to_hub()`.
CONVENIENCES = [
    "toklab.core.results -> toklab.features.render",
    "toklab.tokenizer.tokenizer -> toklab.publish.hub",
    *(
        f"toklab.features.**.result -> toklab.features.**.{module}"
        for module in ("plots", "charts", "figures", "tables", "exports", "files")
    ),
]


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("toklab", exclude_type_checking_imports=True, cache_dir=None)
    for expression in CONVENIENCES:
        for found in graph.find_matching_direct_imports(import_expression=expression):
            graph.remove_import(**found)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # raises on a circle
    assert order.index("toklab.core.errors") < order.index("toklab.cli")


def test_only_the_tokenizer_package_reaches_into_a_tokenizer():
    private = ("._engine", "._settings", "._origin", "._edited(", "._exported")
    found = [
        f"{file.relative_to(ROOT)}: {line.strip()}"
        for file in (ROOT / "toklab").rglob("*.py")
        if not file.is_relative_to(ROOT / "toklab/tokenizer")
        for line in file.read_text("utf-8").splitlines()
        if any(line.count(name) > line.count(f"self{name}") for name in private)
    ]
    assert found == []
