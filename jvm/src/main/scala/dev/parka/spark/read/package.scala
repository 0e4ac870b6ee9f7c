package dev.parka.spark

import com.fasterxml.jackson.databind.JsonNode

package object read {

  /** `name` is a variant of the engine's `read::Call`. */
  private[spark] def ask(host: Host, name: String, request: JsonNode): JsonNode =
    Engine.call(host, "read", Json.obj(name -> request))
}
