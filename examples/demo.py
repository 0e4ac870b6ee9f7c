"""An ordinary Hudi job: it loads a table, upserts, deletes and reads the changes. `make demo` runs it on Parka."""

import tempfile

from pyspark.sql import DataFrame, SparkSession

OPTIONS = {
    "hoodie.table.name": "orders",
    "hoodie.datasource.write.recordkey.field": "id",
    "hoodie.datasource.write.partitionpath.field": "region",
    "hoodie.datasource.write.precombine.field": "version",
}


def main(spark: SparkSession, path: str) -> None:
    def write(frame: DataFrame, operation: str) -> None:
        writer = frame.write.format("hudi").options(**OPTIONS)
        writer.option("hoodie.datasource.write.operation", operation).mode("append").save(path)

    def table() -> DataFrame:
        return spark.read.format("hudi").load(path)

    def show(frame: DataFrame) -> None:
        frame.select("id", "region", "status", "version").orderBy("id").show()

    print("Loading a million orders. The first five:")
    orders = spark.range(1_000_000).selectExpr("id", "if(id % 2 = 0, 'east', 'west') region")
    write(orders.selectExpr("*", "'placed' status", "1 version"), "bulk_insert")
    show(table().where("id < 5"))
    loaded = table().selectExpr("max(_hoodie_commit_time)").collect()[0][0]

    print("Upserting: order 1 ships, a stale message about order 2 loses, and order 1000000 is new.")
    changes = [(1, "west", "shipped", 2), (2, "east", "draft", 0), (1_000_000, "east", "placed", 1)]
    write(spark.createDataFrame(changes, "id long, region string, status string, version int"), "upsert")
    print("Deleting order 3.")
    write(table().where("id = 3"), "delete")
    show(table().where("id < 5"))

    print(f"The table has {table().count()} rows. These changed after the load:")
    since_load = {"hoodie.datasource.query.type": "incremental", "hoodie.datasource.read.begin.instanttime": loaded}
    show(spark.read.format("hudi").options(**since_load).load(path))


if __name__ == "__main__":
    with SparkSession.builder.appName("Parka demo").getOrCreate() as session, tempfile.TemporaryDirectory() as home:
        main(session, f"{home}/orders")
