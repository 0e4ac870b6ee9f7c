"""The classes with Hudi's names, which only the drop-in jar has."""

import json
from zipfile import ZipFile

from tests.harness.artifacts import PLAIN, parka_jar
from tests.harness.session import jvm

# Hudi 1.x renamed these two, and jobs use either name.
NEWER = {"START_COMMIT", "END_COMMIT"}


def classes(jar):
    with ZipFile(jar) as archive:
        return {name.removesuffix(".class").replace("/", ".") for name in archive.namelist() if name.endswith(".class")}


def load(spark, name):
    return jvm(spark).java.lang.Thread.currentThread().getContextClassLoader().loadClass(name)


def constants(spark, name, members=None):
    """The text or key of a class's static fields, or of a Scala object's values."""
    loaded = load(spark, name)
    owner = loaded.getField("MODULE$").get(None) if name.endswith("$") else None
    found = {}
    for member in members or [field.getName() for field in loaded.getDeclaredFields()]:
        if member.isupper() and "$" not in member:
            value = getattr(owner, member)() if owner else loaded.getField(member).get(None)
            found[member] = value if isinstance(value, str) else value.key()
    return found


def exists(spark, names):
    return [load(spark, name).getName() for name in names]


def test_jars_hold_only_parkas_classes_and_the_plain_one_none_with_hudis_names():
    plain = classes(parka_jar(PLAIN))
    assert all(name.startswith("dev.parka.spark.") for name in plain)
    assert all("hudi" in name.lower() or "Hoodie" in name for name in classes(parka_jar()) - plain)


def test_every_class_and_constant_is_as_in_apache_hudi(spark, hudi):
    peer = hudi("0.15.0")
    names = sorted(name for name in classes(parka_jar()) if name.startswith("org.apache.") and "$$" not in name)
    public = [name for name in names if not name.endswith("$")]
    assert peer.call(exists, public) == public
    holders = [name for name in names if name.endswith(("Config", "ConfigHolder", "KeyGeneratorOptions", "Options$"))]
    assert len(holders) == 10
    for name in holders:
        ours = {member: value for member, value in constants(spark, name).items() if member not in NEWER}
        assert peer.call(constants, name, list(ours)) == ours


def test_quickstart_generator_updates_and_deletes_its_own_trips(spark):
    utils = jvm(spark).org.apache.hudi.QuickstartUtils
    generator = utils.DataGenerator()
    made, updated = (
        [json.loads(line) for line in utils.convertToStringList(step(5))]
        for step in (generator.generateInserts, generator.generateUniqueUpdates)
    )
    keys = sorted((trip["uuid"], trip["partitionpath"]) for trip in made)
    assert sorted((trip["uuid"], trip["partitionpath"]) for trip in updated) == keys
    deletes = generator.generateDeletes(
        spark.createDataFrame(keys, "uuid string, partitionpath string")._jdf.collectAsList()
    )
    assert [(line["uuid"], line["partitionpath"]) for line in map(json.loads, deletes)] == keys
