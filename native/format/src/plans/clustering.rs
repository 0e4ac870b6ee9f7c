use std::collections::BTreeMap;

use crate::avro::record;

record! {
    /// The requested file of a replace commit or a clustering.
    pub struct RequestedReplace as "HoodieRequestedReplaceMetadata" {
        operation: Option<String> = "operationType",
        clustering: Option<ClusteringPlan> = "clusteringPlan",
        extra: BTreeMap<String, String> = "extraMetadata",
        version: i32 = "version",
    }

    pub struct ClusteringPlan as "HoodieClusteringPlan" {
        groups: Vec<ClusteringGroup> = "inputGroups",
        strategy: ClusteringStrategy = "strategy",
        extra: BTreeMap<String, String> = "extraMetadata",
        version: i32 = "version",
        keeps_meta_columns: bool = "preserveHoodieMetadata",
    }

    /// File slices that are rewritten together.
    pub struct ClusteringGroup as "HoodieClusteringGroup" {
        slices: Vec<ClusteringSlice> = "slices",
        metrics: BTreeMap<String, f64> = "metrics",
        output_files: i32 = "numOutputFileGroups",
        extra: BTreeMap<String, String> = "extraMetadata",
        version: i32 = "version",
    }

    /// Files are named by their whole paths.
    pub struct ClusteringSlice as "HoodieSliceInfo" {
        /// Empty for a slice without a base file.
        base: String = "dataFilePath",
        logs: Vec<String> = "deltaFilePaths",
        file_id: String = "fileId",
        partition: String = "partitionPath",
        bootstrap_base: String = "bootstrapFilePath",
        version: i32 = "version",
    }

    pub struct ClusteringStrategy as "HoodieClusteringStrategy" {
        class: String = "strategyClassName",
        parameters: BTreeMap<String, String> = "strategyParams",
        version: i32 = "version",
    }
}

impl ClusteringPlan {
    pub fn slices(&self) -> impl Iterator<Item = &ClusteringSlice> {
        self.groups.iter().flat_map(|group| &group.slices)
    }
}
