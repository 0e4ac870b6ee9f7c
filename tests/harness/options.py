"""Short names for the options and schemas that many tests use."""

W = "hoodie.datasource.write."
R = "hoodie.datasource.read."
SYNC = "hoodie.datasource.hive_sync."
QUERY_TYPE = "hoodie.datasource.query.type"

SCHEMA = "id string, v string, ts long"
PARTITIONED = f"{SCHEMA}, p string"

COW = {W + "table.type": "COPY_ON_WRITE"}
MOR = {W + "table.type": "MERGE_ON_READ"}
BY_P = {W + "partitionpath.field": "p"}
COMPACT = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"}
NO_PACKING = {"hoodie.parquet.small.file.limit": "0"}
READ_OPTIMIZED = {QUERY_TYPE: "read_optimized"}


def operation(name: str) -> dict[str, str]:
    return {W + "operation": name}


def payload(name: str) -> dict[str, str]:
    return {W + "payload.class": f"org.apache.hudi.common.model.{name}"}


def key_generator(name: str) -> dict[str, str]:
    return {W + "keygenerator.class": f"org.apache.hudi.keygen.{name}KeyGenerator"}


def table_version(number: int) -> dict[str, str]:
    return {"hoodie.write.table.version": str(number)}


def incremental(begin: str, end: str | None = None) -> dict[str, str]:
    return {QUERY_TYPE: "incremental", R + "begin.instanttime": begin} | ({R + "end.instanttime": end} if end else {})
