package dev.parka.spark.sql

import org.apache.spark.sql.connector.catalog.DelegatingCatalogExtension

/** The value of `spark.sql.catalog.spark_catalog`. */
class ParkaCatalog extends DelegatingCatalogExtension
