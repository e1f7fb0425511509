"""Whose files a schema's folder holds. liftmart deletes only what it can prove to be its own.

A metastore knows only its own tables, so to a second one on the same folder the first one's results
would look abandoned. The folder therefore names its owner, and nobody else may write there.
"""

import socket
import uuid
from pathlib import Path

from liftmart.errors import LiftmartError
from liftmart.warehouse import storage
from liftmart.warehouse.catalog import OWNER_FILE, Catalog, Owner
from liftmart.warehouse.run_table import stored_tables

ID_VIEW = "liftmart_owner"


def take_for_writing(catalog: Catalog, project: Path) -> None:
    """Raise unless the schema is this project's; then clear what killed or dropped tables left.

    It must come before a command's first write, or the new files would look abandoned.
    """
    me = Owner(id=_metastore_id(catalog), host=socket.gethostname(), project=str(project))
    path = storage.local_path(catalog.folder)
    is_inside = bool(path and path.resolve().is_relative_to((project / "warehouse").resolve()))
    owner = catalog.owner()
    if owner and not is_inside and not _is_same_warehouse(owner, me):
        raise LiftmartError(
            f"{catalog.folder} holds the tables of another project, {owner.project} on"
            f" {owner.host}, which has a metastore of its own. Writing there would spoil them. Give"
            " this project another schema or another spark.sql.warehouse.dir in profiles.yml. If"
            f" that project is gone and you want its results here, delete {OWNER_FILE} in that"
            " folder."
        )
    catalog.recover()
    if owner and owner.id == me.id:
        me.inherited = owner.inherited
    else:
        me.inherited = _unknown_folders(catalog, is_inside)
    if me != owner:
        storage.write_text(catalog.folder, OWNER_FILE, me.model_dump_json())
        # A cluster's executors may run as another user, so there the operator sets the modes.
        if path and (project / "warehouse" / "metastore").exists():
            storage.make_private(path)
    catalog.remove_dropped_tables()


def _metastore_id(catalog: Catalog) -> str:
    """A view holds it: Hive refuses a property on a schema whose path has a space."""
    if not catalog.exists(ID_VIEW):
        view = catalog.qualified(ID_VIEW)
        catalog.spark.sql(f"create view {view} as select '{uuid.uuid4().hex}' as id")
    return str(catalog.read(ID_VIEW).collect()[0][0])


def _has_own_metastore(project: Path) -> bool:
    return any((project / name).exists() for name in ("warehouse/metastore", "metastore_db"))


def _is_same_warehouse(owner: Owner, me: Owner) -> bool:
    """A project may lose its metastore, be moved, or be one of several checkouts on a shared one.

    A copy has the original's id, but from then on their metastores know different things.
    """
    if (owner.host, owner.project) == (me.host, me.project):
        return True
    is_copy = owner.project != me.project and all(
        _has_own_metastore(Path(one.project)) for one in (owner, me)
    )
    return owner.id == me.id and not is_copy


def _unknown_folders(catalog: Catalog, is_inside: bool) -> list[str]:
    """What was there before this metastore took the folder, and is not in it."""
    runs = {
        value for table in stored_tables(catalog) for value in table.folders() - table.partitions()
    }
    # In the project's own folder, with its metastore intact, a table that is gone was dropped.
    were_dropped = is_inside and catalog.table_names() - {ID_VIEW}
    return sorted(runs | (set() if were_dropped else catalog.unused_versions()))
