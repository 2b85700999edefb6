"""Roles that read the warehouse and change nothing."""

import secrets
from urllib.parse import quote

from psycopg import sql

from tickerbook.errors import TickerbookError
from tickerbook.warehouse.connection import Connection, scalar
from tickerbook.warehouse.schemas import Schemas

LONGEST_NAME = 63


def add_reader(conn: Connection, schemas: Schemas, role: str) -> str | None:
    """Grant the role every read, now and after later migrations. Return its password if it had to be created."""
    if not 0 < len(role.encode()) <= LONGEST_NAME:
        raise TickerbookError(f"A role's name has 1 to {LONGEST_NAME} characters.")
    with conn.transaction():
        is_new = not scalar(conn, "SELECT true FROM pg_roles WHERE rolname = %s", [role])
        password = _create(conn, role) if is_new else None
        _refuse_wider_rights(conn, schemas, role)
        _grant(conn, schemas, sql.Identifier(role))
        if scalar(conn, "SELECT has_table_privilege(%s, 'ops.bodies', 'SELECT')", [role]):
            raise TickerbookError(f"{role} reads every table through another role, whatever the licence settings.")
    return password


def extend_readers(conn: Connection, schemas: Schemas) -> None:
    """After an upgrade, give each reader the schemas that it added. A reader has default rights in `ops`."""
    readers = conn.execute(
        """SELECT DISTINCT rolname FROM pg_default_acl, aclexplode(defaclacl) acl JOIN pg_roles r ON r.oid = acl.grantee
           WHERE defaclnamespace = 'ops'::regnamespace AND privilege_type = 'SELECT' AND grantee <> defaclrole
             AND NOT has_table_privilege(grantee, 'ops.bodies', 'SELECT')"""
    )
    for (role,) in readers.fetchall():
        _grant(conn, schemas, sql.Identifier(role))


def url_for(conn: Connection, role: str, password: str) -> str:
    host = f"[{conn.info.host}]" if ":" in conn.info.host else quote(conn.info.host, safe="")
    return f"postgresql://{quote(role, safe='')}:{password}@{host}:{conn.info.port}/{quote(conn.info.dbname, safe='')}"


def may_write(conn: Connection, schemas: Schemas, role: str) -> bool:
    query = """SELECT bool_or(has_table_privilege(%s, c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE'))
               FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ANY(%s) AND relkind = 'r'"""
    return bool(scalar(conn, query, [role, schemas.names]))


def _refuse_wider_rights(conn: Connection, schemas: Schemas, role: str) -> None:
    if may_write(conn, schemas, role):
        raise TickerbookError(f"{role} can already write to the warehouse. Name another role.")
    if not scalar(conn, "SELECT pg_has_role(nspowner, 'USAGE') FROM pg_namespace WHERE nspname = 'ops'"):
        raise TickerbookError("Only the warehouse's owner can add a reader.")


def _create(conn: Connection, role: str) -> str:
    if not scalar(conn, "SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user"):
        raise TickerbookError(
            f"There is no role {role}, and {conn.info.user} may not create one. "
            "Have the server's administrator create it, and run this again."
        )
    password = secrets.token_hex(24)
    # The server's log sees only the hash.
    hashed = conn.pgconn.encrypt_password(password.encode(), role.encode(), b"scram-sha-256").decode()
    conn.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(sql.Identifier(role), hashed))
    return password


def _grant(conn: Connection, schemas: Schemas, role: sql.Identifier) -> None:
    grants = sql.SQL(
        """GRANT CONNECT ON DATABASE {database} TO {role};
           GRANT USAGE ON SCHEMA {schemas} TO {role};
           GRANT SELECT ON ALL TABLES IN SCHEMA {schemas} TO {role};
           ALTER DEFAULT PRIVILEGES IN SCHEMA {schemas} GRANT SELECT ON TABLES TO {role}"""
    )
    names = sql.SQL(", ").join(map(sql.Identifier, schemas.names))
    conn.execute(grants.format(database=sql.Identifier(conn.info.dbname), schemas=names, role=role))
    for table, columns in schemas.readable_columns.items():
        conn.execute(
            sql.SQL("REVOKE SELECT ON {table} FROM {role}; GRANT SELECT ({columns}) ON {table} TO {role}").format(
                table=sql.Identifier(*table.split(".")),
                columns=sql.SQL(", ").join(map(sql.Identifier, columns)),
                role=role,
            )
        )
