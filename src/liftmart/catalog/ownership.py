"""Whose files a schema's folder holds. liftmart deletes only what it can prove to be its own.

A metastore knows only its own tables, so to any other one the files would look abandoned. That
includes an older copy of itself. So each command that writes puts one new token in both the
metastore and the folder. While they agree, the metastore has seen every write to the folder.
"""

import socket
import uuid
from pathlib import Path

from liftmart import storage
from liftmart.catalog import leases
from liftmart.catalog.description import ICEBERG_VIEW
from liftmart.catalog.run_table import stored_tables
from liftmart.catalog.schema import OWNER_FILE, Catalog, Owner
from liftmart.errors import LiftmartError
from liftmart.progress import announce
from liftmart.session.folder import make_private
from liftmart.session.locks import Notify
from liftmart.text import literal

TOKEN_VIEW = "liftmart_owner"  # Hive refuses a property on a schema whose path has a space


def take_for_writing(catalog: Catalog, project: Path, notify: Notify = announce) -> None:
    """Raise unless the schema is this project's; then clear what killed or dropped tables left.

    It must come before a command's first write, or the new files would look abandoned.
    """
    leases.take(catalog.spark, catalog.schema, notify)
    me = Owner(token=uuid.uuid4().hex, host=socket.gethostname(), project=str(project))
    path, owner = storage.local_path(catalog.folder), catalog.owner()
    is_inside = bool(path and path.resolve().is_relative_to((project / "warehouse").resolve()))
    tokens = catalog.read(TOKEN_VIEW).collect()[0] if catalog.exists(TOKEN_VIEW) else None
    has_seen_all = bool(owner and tokens and owner.token in tuple(tokens))
    if owner and not (is_inside or _is_same_warehouse(owner, me, has_seen_all)):
        raise LiftmartError(
            f"{catalog.folder} holds the tables of another project, {owner.project} on"
            f" {owner.host}, which has a metastore of its own. Writing there would spoil them. Give"
            " this project another schema or another spark.sql.warehouse.dir in profiles.yml. If"
            f" that project is gone and you want its results here, delete {OWNER_FILE} in that"
            " folder."
        )
    catalog.recover()
    if owner and has_seen_all:
        me.inherited = owner.inherited
    else:
        for table in stored_tables(catalog) if owner else []:  # the metastore is a restored backup
            table.take_up_finished()
        me.inherited = _unknown_folders(catalog)
    # The old token stays valid until the folder has the new one, in case of a kill in between.
    former = owner.token if owner and has_seen_all else ""
    is_hives = tokens and ICEBERG_VIEW not in str(catalog.describe(TOKEN_VIEW).details)
    catalog.change(
        f"{'alter' if is_hives else 'create or replace'} view {catalog.qualified(TOKEN_VIEW)}"
        f" as select {literal(me.token)} as token, {literal(former)} as former_token"
    )
    storage.write_text(catalog.folder, OWNER_FILE, me.model_dump_json())
    # A cluster's executors may run as another user, so there the operator sets the modes.
    if path and (project / "warehouse" / "metastore").exists():
        make_private(path)
    catalog.remove_dropped_tables()


def _has_own_metastore(project: Path) -> bool:
    return any((project / name).exists() for name in ("warehouse/metastore", "metastore_db"))


def _is_same_warehouse(owner: Owner, me: Owner, has_seen_all: bool) -> bool:
    """A project may lose its metastore, be moved, or be one of several on a shared one."""
    if (owner.host, owner.project) == (me.host, me.project):
        return True
    is_copy = owner.project != me.project and all(
        _has_own_metastore(Path(one.project)) for one in (owner, me)
    )
    return has_seen_all and not is_copy


def _unknown_folders(catalog: Catalog) -> list[str]:
    runs = {
        value for table in stored_tables(catalog) for value in table.folders() - table.partitions()
    }
    return sorted(runs | catalog.unused_versions())
