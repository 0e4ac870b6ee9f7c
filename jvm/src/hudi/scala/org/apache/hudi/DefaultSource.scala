package org.apache.hudi

import dev.parka.hudi.HudiSource

/** `format("org.apache.hudi")`. */
class DefaultSource extends HudiSource
