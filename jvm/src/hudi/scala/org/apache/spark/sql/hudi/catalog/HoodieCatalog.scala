package org.apache.spark.sql.hudi.catalog

import dev.parka.spark.sql.ParkaCatalog

/** Parka's catalog, under the name that jobs give in `spark.sql.catalog.spark_catalog`. */
class HoodieCatalog extends ParkaCatalog
