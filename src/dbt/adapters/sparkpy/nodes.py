"""liftmart's dbt nodes as this command would build them, whether or not it selected them."""

import re
import threading
from copy import deepcopy
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Any

from dbt.compilation import Compiler
from dbt.contracts.graph.nodes import ModelNode

PACKAGE = "model.liftmart."


def is_inlined(node: ModelNode) -> bool:
    """A view, even one that a project has configured as a table."""
    return not node.config.materialized.startswith("liftmart_")


@dataclass
class Nodes:
    """A stored view may be older than the tables, specs and vars that it was written for, and
    --defer points a ref at another schema. So what liftmart stores reads neither: each view's SQL
    is compiled anew and put in its place, and each table is this target's own.
    """

    _config: Any
    _manifest: Any
    _code: dict[str, str] = field(default_factory=dict)
    _compiling: threading.RLock = field(default_factory=threading.RLock)

    def __getitem__(self, unique_id: str) -> ModelNode:
        node: ModelNode = self._manifest.nodes[unique_id]
        return node

    def named(self, name: str) -> ModelNode:
        return self[PACKAGE + name]

    def parents(self, node: ModelNode) -> list[ModelNode]:
        return [self[parent] for parent in node.depends_on.nodes if parent.startswith(PACKAGE)]

    def ancestors(self, node: ModelNode) -> list[ModelNode]:
        """Each after its own parents."""
        graph, waiting = dict[str, list[str]](), [node]
        while waiting:
            if (child := waiting.pop()).unique_id not in graph:
                graph[child.unique_id] = [parent.unique_id for parent in self.parents(child)]
                waiting += self.parents(child)
        return [self[name] for name in TopologicalSorter(graph).static_order()][:-1]

    def compiled(self, node: ModelNode) -> str:
        with self._compiling:
            if node.unique_id not in self._code:
                fresh = deepcopy(node)
                Compiler(self._config).compile_node(fresh, self._manifest, write=False)
                self._code[node.unique_id] = str(fresh.compiled_code)
            return self._code[node.unique_id]

    def parents_by_ref(self, node: ModelNode) -> dict[str, ModelNode]:
        return {
            ref: parent
            for parent in self.parents(node)
            for ref in (parent.relation_name, getattr(parent.defer_relation, "relation_name", None))
            if ref
        }

    def _query(self, node: ModelNode) -> str:
        if not is_inlined(node):
            return str(node.relation_name)
        return f"(\n{self.sql(node, self.compiled(node))}\n)"

    def sql(self, node: ModelNode, code: str) -> str:
        """The node's SQL, with its refs resolved as above."""
        parents = self.parents_by_ref(node)
        if not parents:
            return code
        refs = rf"(?<![\w.])({'|'.join(map(re.escape, parents))})(?!\w)"
        return re.sub(refs, lambda ref: self._query(parents[ref[0]]), code)

    def select(self, node: ModelNode, ref: str) -> str:
        """The same for a Python model's ref."""
        return f"select * from {self._query(self.parents_by_ref(node)[ref])}"
